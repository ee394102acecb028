package loopback

import (
	"context"
	"io"
	"os"
	"runtime/debug"
	"sync/atomic"
	"testing"

	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/test/distro"
)

// Metered counts the requests made of a store, and the bytes asked for by range.
type Metered struct {
	store.Store
	Requests, Bytes atomic.Int64
}

// Read implements store.Store.
func (m *Metered) Read(ctx context.Context, key string, offset, length int64) (io.ReadCloser, error) {
	m.Requests.Add(1)
	if length < 0 {
		object, _ := m.Store.Stat(ctx, key)
		m.Bytes.Add(object.Size)
	} else {
		m.Bytes.Add(length)
	}
	return m.Store.Read(ctx, key, offset, length)
}

// Stat implements store.Store.
func (m *Metered) Stat(ctx context.Context, key string) (store.Object, error) {
	m.Requests.Add(1)
	return m.Store.Stat(ctx, key)
}

// List implements store.Store. As in a bucket, a thousand objects make a request.
func (m *Metered) List(ctx context.Context, folder string, deep bool) ([]store.Object, error) {
	objects, err := m.Store.List(ctx, folder, deep)
	m.Requests.Add(int64(len(objects)/1000 + 1))
	return objects, err
}

// Create implements store.Store.
func (m *Metered) Create(ctx context.Context, key string, content store.Content) error {
	m.Requests.Add(1)
	return m.Store.Create(ctx, key, content)
}

// Put implements store.Store.
func (m *Metered) Put(ctx context.Context, key string, content store.Content) error {
	m.Requests.Add(1)
	return m.Store.Put(ctx, key, content)
}

// Measure times one run of some work, and reports the process's peak memory during it.
func Measure(b *testing.B, work func()) {
	debug.FreeOSMemory()
	_ = os.WriteFile("/proc/self/clear_refs", []byte("5"), 0) // resets the peak
	b.ResetTimer()
	work()
	b.StopTimer()
	b.ReportMetric(distro.PeakMiB(os.Getpid()), "peak-MiB")
}
