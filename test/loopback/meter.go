package loopback

import (
	"context"
	"io"
	"os"
	"runtime/debug"
	"sync/atomic"
	"testing"
	"time"

	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/test/distro"
)

// Metered counts the requests made of a store, and the bytes asked for by range.
type Metered struct {
	store.Store
	// Delay is how long each request takes. The store acts on it when that time is over.
	Delay           time.Duration
	Requests, Bytes atomic.Int64
	// Dear counts the writes and listings among the requests. They cost more than ten times as much as a read.
	Dear atomic.Int64
}

func (m *Metered) request(count int64) {
	m.Requests.Add(count)
	time.Sleep(time.Duration(count) * m.Delay)
}

func (m *Metered) dearRequest(count int64) {
	m.Dear.Add(count)
	m.request(count)
}

// pages counts the requests of a listing. As in a bucket, a thousand objects make one.
func pages(objects []store.Object) int64 { return int64(max(len(objects)-1, 0)/1000 + 1) }

// Read implements store.Store.
func (m *Metered) Read(ctx context.Context, key string, offset, length int64) (io.ReadCloser, error) {
	m.request(1)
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
	m.request(1)
	return m.Store.Stat(ctx, key)
}

// List implements store.Store.
func (m *Metered) List(ctx context.Context, folder string, deep bool) ([]store.Object, error) {
	objects, err := m.Store.List(ctx, folder, deep)
	m.dearRequest(pages(objects))
	return objects, err
}

// ListRange implements store.Store.
func (m *Metered) ListRange(ctx context.Context, r store.Range) ([]store.Object, error) {
	objects, err := m.Store.ListRange(ctx, r)
	m.dearRequest(pages(objects))
	return objects, err
}

// Delete implements store.Store.
func (m *Metered) Delete(ctx context.Context, key string) error {
	m.request(1)
	return m.Store.Delete(ctx, key)
}

// Create implements store.Store.
func (m *Metered) Create(ctx context.Context, key string, content store.Content) error {
	m.dearRequest(1)
	return m.Store.Create(ctx, key, content)
}

// Put implements store.Store.
func (m *Metered) Put(ctx context.Context, key string, content store.Content) error {
	m.dearRequest(1)
	return m.Store.Put(ctx, key, content)
}

// Replace implements store.Store.
func (m *Metered) Replace(ctx context.Context, listed store.Object, content store.Content) error {
	m.request(1)
	m.dearRequest(1)
	return m.Store.Replace(ctx, listed, content)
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
