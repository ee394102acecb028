package simulation

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/otel-lakehouse/lakehouse/internal/ingest"
	"github.com/otel-lakehouse/lakehouse/internal/jobs/archive"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/storage/vfs"
	"github.com/otel-lakehouse/lakehouse/internal/table/digests"
	"github.com/otel-lakehouse/lakehouse/internal/table/hive"
)

type fault int

const (
	none fault = iota
	refuse
	loseAnswer
	hang   // there is no answer until the caller gives up
	freeze // the goroutine stops for a long time, as a suspended machine does
	landLate
	falseConflict
	die
)

var faultNames = []string{"", "refused", "answer lost", "hung", "frozen", "lands late", "false conflict", "dies"}

// operation is one call of a store or a disk.
type operation struct {
	name          string
	latency       time.Duration // at the most
	weight        float64       // how prone it is to faults
	longestFreeze time.Duration
}

// begin waits for the operation's turn, and decides its fault.
func (p *process) begin(o operation) fault {
	p.awaitTurn(o.name, o.latency)
	if p.dead() {
		return refuse
	}
	f := none
	if !p.world.calm.Load() && float64(p.n(1e6)) < 1e6*p.world.faultRate*o.weight {
		f = fault(1 + p.n(int(die)))
	}
	p.world.record(p.name, o.name, faultNames[f])
	return f
}

// finish does the operation's work under its fault.
func (p *process) finish(ctx context.Context, o operation, f fault, work func() error) error {
	switch {
	case f == refuse:
		return errInjected
	case f == hang:
		p.sleep(ctx, p.duration(2*time.Minute))
		p.awaitTurn(o.name, o.latency)
	case f == freeze:
		p.sleep(context.Background(), p.duration(o.longestFreeze))
		ctx = context.Background() // The request was already on its way.
	case f == die && p.oneIn(2):
		p.kill()
	}
	if p.dead() {
		return errInjected
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	err := work()
	if f == die {
		p.kill()
	}
	if f == loseAnswer || f == die {
		return errInjected
	}
	return err
}

// ranges says which ranges of keys a bucket can list.
type ranges int

const (
	allRanges    ranges = iota // as S3 and GCS
	onlyPrefixes               // as Azure
	noRanges                   // as S3 Express
)

type faultyStore struct {
	store.Store
	*process
}

func (s faultyStore) call(ctx context.Context, verb, key string, work func() error) error {
	o := operation{verb + " " + s.URL(key), s.world.latency, 0.3, time.Minute}
	return s.finish(ctx, o, s.begin(o), work)
}

func (s faultyStore) Read(ctx context.Context, key string, offset, length int64) (r io.ReadCloser, err error) {
	err = s.call(ctx, fmt.Sprint("read from ", offset), key, func() error {
		r, err = s.Store.Read(context.Background(), key, offset, length)
		return err
	})
	return r, err
}

func (s faultyStore) Stat(ctx context.Context, key string) (o store.Object, err error) {
	err = s.call(ctx, "stat", key, func() error {
		o, err = s.Store.Stat(ctx, key)
		return err
	})
	return o, err
}

func (s faultyStore) List(ctx context.Context, folder string, deep bool) (objects []store.Object, err error) {
	err = s.call(ctx, "list", folder, func() error {
		objects, err = s.Store.List(ctx, folder, deep)
		return err
	})
	if err != nil {
		return nil, err
	}
	return objects, nil
}

func (s faultyStore) ListRange(ctx context.Context, r store.Range) (objects []store.Object, err error) {
	if s.world.ranges == noRanges || s.world.ranges == onlyPrefixes && r.After != "" {
		return nil, store.ErrNoRange
	}
	err = s.call(ctx, "list range", r.Prefix+r.After, func() error {
		objects, err = s.Store.ListRange(ctx, r)
		return err
	})
	if err != nil {
		return nil, err
	}
	return objects, nil
}

func (s faultyStore) Delete(ctx context.Context, key string) error {
	return s.call(ctx, "delete", key, func() error { return s.Store.Delete(ctx, key) })
}

func (s faultyStore) Put(ctx context.Context, key string, content store.Content) error {
	return s.write(ctx, "put", s.Store.Put, key, content)
}

func (s faultyStore) Replace(ctx context.Context, listed store.Object, content store.Content) error {
	replace := func(ctx context.Context, _ string, content store.Content) error {
		return s.Store.Replace(ctx, listed, content)
	}
	return s.write(ctx, "replace", replace, listed.Key, content)
}

func (s faultyStore) Create(ctx context.Context, key string, content store.Content) error {
	return s.write(ctx, "create", s.Store.Create, key, content)
}

// fingerprint hashes what is written, but for Avro, to which its library adds a random marker.
func fingerprint(data []byte) uint64 {
	if bytes.HasPrefix(data, []byte("Obj\x01")) {
		return 0
	}
	return xxh3.Hash(data)
}

type writeFunc func(context.Context, string, store.Content) error

func (s faultyStore) write(ctx context.Context, verb string, do writeFunc, key string, content store.Content) error {
	var data bytes.Buffer
	if err := content(&data); err != nil {
		return err
	}
	send := func() error { return do(context.Background(), key, store.Bytes(data.Bytes())) }
	// The freeze is long enough to sleep through a vacuum and a clean-up of the log.
	name := fmt.Sprintf("%s %s %x", verb, s.URL(key), fingerprint(data.Bytes()))
	o := operation{name, s.world.latency, 2, 30 * time.Hour}
	f := s.begin(o)
	if s.world.noNotices && strings.HasPrefix(key, "_lakehouse/uploads/") ||
		s.world.noSavedDigests && strings.Contains(key, digests.Folder) {
		return nil
	}
	if f == none && s.isCopyingRows(key) && s.oneIn(3) {
		select { // An erasure would seldom come at just this moment by itself.
		case s.world.frozenCopy <- struct{}{}:
			f = freeze
		default:
		}
	}
	if f == freeze && verb == "put" && s.isCopyingRows(key) {
		if _, err := s.Store.Stat(context.Background(), key); err == nil {
			send = s.notingOversleep(send)
		}
	}
	switch {
	case f == landLate:
		pause := s.duration(2 * time.Minute)
		s.world.late.Go(func() {
			time.Sleep(pause)
			_ = send() // Nobody hears the answer.
		})
		return errInjected
	case f == falseConflict && verb == "create":
		if s.oneIn(2) {
			_ = send() // The SDK's own retry, after a lost answer, finds the first attempt's object.
		}
		return fmt.Errorf("%w: %w", errInjected, store.ErrExists)
	default:
		return s.finish(ctx, o, f, send)
	}
}

// isCopyingRows reports whether a write is a job's copy of rows that an operator may erase.
func (s faultyStore) isCopyingRows(key string) bool {
	isOfTable := func(t ingest.Table) bool { return strings.HasPrefix(key, hive.TableFolder(t.Name)) }
	return s.world.operated && !s.world.calm.Load() && strings.HasPrefix(s.name, "maintainer") &&
		slices.ContainsFunc(s.world.tables, isOfTable)
}

func (s faultyStore) notingOversleep(send func() error) func() error {
	began := time.Now()
	return func() error {
		const sinceNotice = 5 * time.Minute // at the most, for the job's look at its source
		if time.Since(began) > archive.NoticeLife-sinceNotice {
			s.world.overslept.Store(true)
		}
		return send()
	}
}

type faultyFS struct {
	vfs.FS
	*process
}

func diskOperation(name string) operation {
	return operation{name, 5 * time.Millisecond, 0.15, time.Minute}
}

func (f faultyFS) call(name string, work func() error) error {
	o := diskOperation(name)
	return f.finish(context.Background(), o, f.begin(o), work)
}

func (f faultyFS) open(verb string, do func(string) (vfs.File, error), name string) (vfs.File, error) {
	file := faultyFile{fs: f, name: name}
	err := f.call(verb+name, func() (err error) {
		file.File, err = do(name)
		return err
	})
	return file, err
}

func (f faultyFS) Create(name string) (vfs.File, error) { return f.open("create ", f.FS.Create, name) }
func (f faultyFS) Append(name string) (vfs.File, error) { return f.open("append ", f.FS.Append, name) }
func (f faultyFS) Open(name string) (vfs.File, error)   { return f.open("open ", f.FS.Open, name) }

func (f faultyFS) Link(from, to string) error {
	return f.call("link "+to, func() error { return f.FS.Link(from, to) })
}

func (f faultyFS) Rename(from, to string) error {
	return f.call("rename "+to, func() error { return f.FS.Rename(from, to) })
}

func (f faultyFS) Remove(name string) error {
	return f.call("remove "+name, func() error { return f.FS.Remove(name) })
}

func (f faultyFS) Mkdir(name string) error {
	return f.call("mkdir "+name, func() error { return f.FS.Mkdir(name) })
}

func (f faultyFS) SyncDir(name string) error {
	return f.call("sync "+name, func() error { return f.FS.SyncDir(name) })
}

func (f faultyFS) Truncate(name string, size int64) error {
	return f.call("truncate "+name, func() error { return f.FS.Truncate(name, size) })
}

func (f faultyFS) ReadDir(name string) ([]fs.FileInfo, error) {
	if f.dead() {
		return nil, errInjected
	}
	return f.FS.ReadDir(name)
}

func (f faultyFS) Names(name string) ([]string, error) {
	if f.dead() {
		return nil, errInjected
	}
	return f.FS.Names(name)
}

type faultyFile struct {
	vfs.File
	fs   faultyFS
	name string
}

func (f faultyFile) Write(p []byte) (n int, _ error) {
	o := diskOperation(fmt.Sprintf("write %s %x", f.name, fingerprint(p)))
	fault := f.fs.begin(o)
	if fault == loseAnswer || fault == die {
		p = p[:f.fs.n(len(p)+1)] // a full disk, or a torn write
	}
	err := f.fs.finish(context.Background(), o, fault, func() (err error) {
		n, err = f.File.Write(p)
		return err
	})
	return n, err
}

func (f faultyFile) Sync() error {
	if f.fs.world.noSync {
		return nil
	}
	return f.fs.call("sync "+f.name, f.File.Sync)
}
