package simulation

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/otel-lakehouse/lakehouse/internal/store"
	"github.com/otel-lakehouse/lakehouse/internal/vfs"
)

var errInjected = errors.New("injected fault")

// dice is the schedule's source of chance, and of faults until it is calmed.
type dice struct {
	mu   sync.Mutex
	rng  *rand.Rand
	rate float64
	late sync.WaitGroup // writes that are still on their way
}

func (d *dice) n(n int) int {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.rng.IntN(n)
}

func (d *dice) duration(longest time.Duration) time.Duration { return time.Duration(d.n(int(longest))) }

func (d *dice) calm() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.rate = 0
}

type fault int

const (
	none fault = iota
	refuse
	loseAnswer
	hang
	landLate
	falseConflict
	die
)

func (d *dice) fault(weight float64) fault {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.rng.Float64() >= d.rate*weight {
		return none
	}
	return fault(1 + d.rng.IntN(int(die)))
}

// process is one life of a program. Once it has died, nothing that it does has any effect.
type process struct {
	*dice
	ctx  context.Context
	kill context.CancelFunc
}

func (p *process) sleep(d time.Duration) bool {
	select {
	case <-time.After(d):
	case <-p.ctx.Done():
	}
	return p.ctx.Err() == nil
}

// step runs one operation under a fault.
func (p *process) step(f fault, longestHang time.Duration, operation func() error) error {
	switch {
	case f == refuse:
		return errInjected
	case f == hang:
		p.sleep(p.duration(longestHang))
	case f == die && p.n(2) == 0:
		p.kill()
	}
	if p.ctx.Err() != nil {
		return errInjected
	}
	err := operation()
	if f == die {
		p.kill()
	}
	if f == loseAnswer || p.ctx.Err() != nil {
		return errInjected
	}
	return err
}

type faultyStore struct {
	store.Store
	*process
}

func (s faultyStore) call(operation func() error) error {
	return s.step(s.fault(0.3), time.Minute, operation)
}

func (s faultyStore) Read(ctx context.Context, key string, offset, length int64) (r io.ReadCloser, err error) {
	err = s.call(func() (err error) { r, err = s.Store.Read(ctx, key, offset, length); return err })
	return r, err
}

func (s faultyStore) Stat(ctx context.Context, key string) (o store.Object, err error) {
	err = s.call(func() (err error) { o, err = s.Store.Stat(ctx, key); return err })
	return o, err
}

func (s faultyStore) List(ctx context.Context, folder string, deep bool) (objects []store.Object, err error) {
	if err = s.call(func() (err error) { objects, err = s.Store.List(ctx, folder, deep); return err }); err != nil {
		return nil, err
	}
	return objects, nil
}

func (s faultyStore) Delete(ctx context.Context, key string) error {
	return s.call(func() error { return s.Store.Delete(ctx, key) })
}

func (s faultyStore) Put(_ context.Context, key string, content store.Content) error {
	return s.write(s.Store.Put, key, content, false)
}

func (s faultyStore) Create(_ context.Context, key string, content store.Content) error {
	return s.write(s.Store.Create, key, content, true)
}

func (s faultyStore) write(do func(context.Context, string, store.Content) error, key string, content store.Content, create bool) error {
	var data bytes.Buffer
	if err := content(&data); err != nil || s.ctx.Err() != nil {
		return errors.Join(err, s.ctx.Err())
	}
	send := func() error { return do(context.Background(), key, store.Bytes(data.Bytes())) }
	switch f := s.fault(3); {
	case f == landLate:
		pause := s.duration(2 * time.Minute)
		s.late.Go(func() { time.Sleep(pause); _ = send() })
		return errInjected
	case f == falseConflict && create:
		if s.n(2) == 0 { // the SDK's own retry, after a lost answer
			_ = send()
		}
		return store.ErrExists
	default:
		// Long enough to sleep through a vacuum and a clean-up of the log.
		return s.step(f, 30*time.Hour, send)
	}
}

type faultyFS struct {
	vfs.FS
	*process
	skipSyncs bool
}

func (f faultyFS) call(operation func() error) error {
	return f.step(f.fault(0.15), time.Minute, operation)
}

func (f faultyFS) open(do func(string) (vfs.File, error), name string) (vfs.File, error) {
	file := faultyFile{fs: f}
	err := f.call(func() (err error) { file.File, err = do(name); return err })
	return file, err
}

func (f faultyFS) Create(name string) (vfs.File, error) { return f.open(f.FS.Create, name) }
func (f faultyFS) Append(name string) (vfs.File, error) { return f.open(f.FS.Append, name) }
func (f faultyFS) Open(name string) (vfs.File, error)   { return f.open(f.FS.Open, name) }
func (f faultyFS) Link(from, to string) error {
	return f.call(func() error { return f.FS.Link(from, to) })
}
func (f faultyFS) Rename(from, to string) error {
	return f.call(func() error { return f.FS.Rename(from, to) })
}
func (f faultyFS) Remove(name string) error { return f.call(func() error { return f.FS.Remove(name) }) }
func (f faultyFS) Mkdir(name string) error  { return f.call(func() error { return f.FS.Mkdir(name) }) }
func (f faultyFS) SyncDir(name string) error {
	return f.call(func() error { return f.FS.SyncDir(name) })
}

func (f faultyFS) Truncate(name string, size int64) error {
	return f.call(func() error { return f.FS.Truncate(name, size) })
}

func (f faultyFS) ReadDir(name string) (infos []fs.FileInfo, err error) {
	if f.ctx.Err() != nil {
		return nil, errInjected
	}
	return f.FS.ReadDir(name)
}

type faultyFile struct {
	vfs.File
	fs faultyFS
}

func (f faultyFile) Write(p []byte) (n int, _ error) {
	fault, whole := f.fs.fault(0.15), len(p)
	if fault == loseAnswer || fault == die {
		p = p[:f.fs.n(len(p)+1)] // a full disk, or a torn write
	}
	err := f.fs.step(fault, time.Minute, func() (err error) { n, err = f.File.Write(p); return err })
	if err == nil && n < whole {
		err = errInjected
	}
	return n, err
}

func (f faultyFile) Sync() error {
	if f.fs.skipSyncs {
		return nil
	}
	return f.fs.call(f.File.Sync)
}
