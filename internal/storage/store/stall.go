package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http/httptrace"
	"sync"
	"sync/atomic"
	"time"
)

// ErrNoAnswer means that a request made no progress for stallLimit, twice.
var ErrNoAnswer = errors.New("the store does not answer")

// stallLimit is how long a request may go without progress. It is short enough
// that a second attempt fits in the 30 seconds for which a sender usually waits.
const stallLimit = 10 * time.Second

// Nobody can tell how much of an upload is still in the network's buffers, so an upload gets extra
// time: what its size takes at one of these rates, in bytes a second. The usual rate finds a dead
// connection soon. The slow rate suits a slow link, and applies for a while after any stall.
const (
	usualRate, slowRate = 1 << 20, 64 << 10
	slowFor             = 10 * time.Minute
)

// WithStallLimit returns a store that gives up on a request which makes no progress,
// and tries it once more. Only the time spent waiting for the store counts.
func WithStallLimit(s Store) Store { return stallLimited{s, new(atomic.Int64)} }

type stallLimited struct {
	Store
	lastStall *atomic.Int64 // in Unix seconds
}

// attempt runs a request under a watchdog, and again if it stalls.
func (s stallLimited) attempt(ctx context.Context, verb, key string, request func(*watchdog) error) error {
	for range 2 {
		rate := int64(usualRate)
		if time.Since(time.Unix(s.lastStall.Load(), 0)) < slowFor {
			rate = slowRate
		}
		dog := newWatchdog(ctx, rate)
		err := request(dog)
		if err == nil || !dog.fired() {
			return err
		}
		s.lastStall.Store(time.Now().Unix())
	}
	return s.noAnswer(verb, key)
}

func (s stallLimited) noAnswer(verb, key string) error {
	return fmt.Errorf("%s %s: %w; nothing came for %s", verb, s.URL(key), ErrNoAnswer, stallLimit)
}

// call is attempt for a request that is over when it returns.
func (s stallLimited) call(ctx context.Context, verb, key string, request func(*watchdog) error) error {
	return s.attempt(ctx, verb, key, func(dog *watchdog) error {
		defer dog.stop()
		return request(dog)
	})
}

func (s stallLimited) Stat(ctx context.Context, key string) (object Object, err error) {
	err = s.call(ctx, "look up", key, func(dog *watchdog) error {
		object, err = s.Store.Stat(dog.ctx, key)
		return err
	})
	return object, err
}

func (s stallLimited) List(ctx context.Context, folder string, deep bool) (objects []Object, err error) {
	err = s.call(ctx, "list", folder, func(dog *watchdog) error {
		objects, err = s.Store.List(dog.ctx, folder, deep)
		return err
	})
	return objects, err
}

func (s stallLimited) ListRange(ctx context.Context, r Range) (objects []Object, err error) {
	err = s.call(ctx, "list", r.Prefix, func(dog *watchdog) error {
		objects, err = s.Store.ListRange(dog.ctx, r)
		return err
	})
	return objects, err
}

func (s stallLimited) Delete(ctx context.Context, key string) error {
	return s.call(ctx, "delete", key, func(dog *watchdog) error { return s.Store.Delete(dog.ctx, key) })
}

func (s stallLimited) CheckCreate(ctx context.Context) error {
	return s.call(ctx, "write", ProbeKey, func(dog *watchdog) error { return s.Store.CheckCreate(dog.ctx) })
}

func (s stallLimited) Create(ctx context.Context, key string, content Content) error {
	return s.call(ctx, "write", key, func(dog *watchdog) error {
		return s.Store.Create(dog.ctx, key, dog.watchContent(content))
	})
}

func (s stallLimited) Put(ctx context.Context, key string, content Content) error {
	return s.call(ctx, "write", key, func(dog *watchdog) error {
		return s.Store.Put(dog.ctx, key, dog.watchContent(content))
	})
}

func (s stallLimited) Replace(ctx context.Context, listed Object, content Content) error {
	return s.call(ctx, "write", listed.Key, func(dog *watchdog) error {
		return s.Store.Replace(dog.ctx, listed, dog.watchContent(content))
	})
}

func (s stallLimited) Read(ctx context.Context, key string, offset, length int64) (io.ReadCloser, error) {
	d := &download{store: s, ctx: ctx, key: key, offset: offset, length: length}
	if err := d.open(); err != nil {
		return nil, err
	}
	return d, nil
}

// download is the body of a read. Its offset and length describe what is left.
type download struct {
	store          stallLimited
	ctx            context.Context
	key            string
	offset, length int64

	dog     *watchdog
	body    io.ReadCloser
	resumed bool
}

func (d *download) open() error {
	return d.store.attempt(d.ctx, "read", d.key, func(dog *watchdog) error {
		body, err := d.store.Store.Read(dog.ctx, d.key, d.offset, d.length)
		if err != nil {
			dog.stop()
			return err
		}
		dog.setWaiting(false)
		d.dog, d.body = dog, body
		return nil
	})
}

func (d *download) Read(p []byte) (int, error) {
	d.dog.setWaiting(true)
	n, err := d.body.Read(p)
	d.dog.setWaiting(false)
	d.offset += int64(n)
	if d.length > 0 {
		d.length -= int64(n)
	}
	if err == nil || errors.Is(err, io.EOF) || !d.dog.fired() {
		return n, err
	}
	// An object that is read whole may be replaced meanwhile, so the rest could come from another version.
	if d.resumed || d.length < 0 && d.offset > 0 {
		return n, d.store.noAnswer("read", d.key)
	}
	d.resumed = true
	stalled := d.body
	if err := d.open(); err != nil {
		return n, err
	}
	_ = stalled.Close()
	return n, nil
}

func (d *download) Close() error {
	defer d.dog.stop()
	return d.body.Close()
}

// watchdog cancels one attempt's context when it has waited too long for the store.
type watchdog struct {
	ctx    context.Context
	cancel context.CancelCauseFunc
	rate   int64

	mu      sync.Mutex
	timer   *time.Timer
	waiting bool
	written int64 // bytes handed to the store
}

func newWatchdog(ctx context.Context, rate int64) *watchdog {
	w := &watchdog{rate: rate, waiting: true}
	ctx, w.cancel = context.WithCancelCause(ctx)
	w.timer = time.AfterFunc(stallLimit, func() { w.cancel(ErrNoAnswer) })
	// One call may be many HTTP requests: the pages of a listing, or the parts of an upload.
	w.ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GotFirstResponseByte: func() { w.progress(func() {}) },
	})
	return w
}

// progress runs change under the lock, and then restarts the timer, or stops it if we are not waiting.
func (w *watchdog) progress(change func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	change()
	if !w.waiting {
		w.timer.Stop()
		return
	}
	inFlight := min(w.written, PartSize*PartsAtOnce)
	w.timer.Reset(stallLimit + time.Duration(inFlight/w.rate)*time.Second)
}

func (w *watchdog) setWaiting(waiting bool) { w.progress(func() { w.waiting = waiting }) }

func (w *watchdog) fired() bool { return errors.Is(context.Cause(w.ctx), ErrNoAnswer) }

func (w *watchdog) stop() {
	w.setWaiting(false)
	w.cancel(nil)
}

// watchContent stops the timer while the content is being worked out, which may take minutes.
func (w *watchdog) watchContent(content Content) Content {
	return func(to io.Writer) error {
		w.setWaiting(false)
		defer w.setWaiting(true)
		return content(watchedWriter{to, w})
	}
}

type watchedWriter struct {
	to  io.Writer
	dog *watchdog
}

func (w watchedWriter) Write(p []byte) (int, error) {
	w.dog.progress(func() {
		w.dog.waiting = true
		w.dog.written += int64(len(p))
	})
	defer w.dog.setWaiting(false)
	return w.to.Write(p)
}
