package ingest

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"slices"
	"sync"
	"time"

	"github.com/otel-lakehouse/lakehouse/internal/storage/journal"
	"github.com/otel-lakehouse/lakehouse/internal/storage/vfs"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
)

// resends remembers the requests of the last while, to recognise one that is sent again.
// A nil *resends remembers nothing.
//
// A request's digest is durable with its journal entry. Before that entry is
// released, the digest moves to a small journal of its own, each of whose entries
// is a run of digest [16] | ingest time, Unix µs, little-endian i64.
type resends struct {
	window time.Duration
	kept   *journal.Journal
	runs   []savedRun // only the releasing goroutine touches these two

	mu       sync.Mutex
	byDigest map[[16]byte]*original
	accepted []*original // oldest first
	unsaved  []byte
}

// original is the first request with some digest.
type original struct {
	digest  [16]byte
	time    time.Time
	number  uint64
	decided chan struct{} // nil once it is accepted
}

type savedRun struct {
	number uint64
	time   time.Time
}

const (
	// maxRemembered bounds the memory, at about 150 MiB. Past it the window shrinks.
	maxRemembered = 1_000_000
	savedSize     = 24
)

func newResends(window time.Duration) *resends {
	return &resends{window: window, byDigest: map[[16]byte]*original{}}
}

func (r *resends) open(ctx context.Context, fsys vfs.FS, dir string) (err error) {
	if r == nil {
		return nil
	}
	found := func(number uint64, data []byte) {
		var at time.Time
		for ; len(data) >= savedSize; data = data[savedSize:] {
			at = time.UnixMicro(int64(binary.LittleEndian.Uint64(data[16:])))
			r.remember([16]byte(data), at, false)
		}
		r.runs = append(r.runs, savedRun{number, at})
	}
	options := journal.Options{FS: fsys, Dir: dir, MaxSize: 8 * maxRemembered * savedSize, Found: found}
	r.kept, err = journal.Open(ctx, options)
	slices.SortFunc(r.accepted, func(a, b *original) int { return a.time.Compare(b.time) })
	return err
}

// remember notes a request that an earlier process accepted.
func (r *resends) remember(digest [16]byte, at time.Time, unsaved bool) {
	if r != nil && digest != [16]byte{} && time.Since(at) < r.window && r.byDigest[digest] == nil {
		r.byDigest[digest] = &original{digest: digest}
		r.accept(r.byDigest[digest], at, unsaved)
	}
}

func (r *resends) accept(o *original, at time.Time, unsaved bool) {
	o.time = at
	r.accepted = append(r.accepted, o)
	if unsaved {
		r.unsaved = binary.LittleEndian.AppendUint64(append(r.unsaved, o.digest[:]...), uint64(at.UnixMicro()))
	}
}

// claim sets the head's digest, and returns the accepted request that this one repeats. If there is none,
// this one is the original, and the caller must decide it. An identical request that is under way is waited for.
func (r *resends) claim(ctx context.Context, head *request.Head, payload []byte) (_ *original, isResend bool, _ error) {
	if r == nil {
		return nil, false, nil
	}
	// The digest covers the stream and the envelope's headers: the same payload from elsewhere is no resend.
	hash := sha256.New()
	hash.Write(head.AppendOrigin([]byte{byte(head.Signal)}))
	hash.Write(payload)
	head.Digest = [16]byte(hash.Sum(nil))
	for {
		o, isNew, decided := r.findOrAdd(head.Digest)
		if isNew || decided == nil {
			return o, !isNew, nil
		}
		select {
		case <-decided:
		case <-ctx.Done():
			return nil, false, ctx.Err()
		}
	}
}

func (r *resends) findOrAdd(digest [16]byte) (_ *original, isNew bool, decided <-chan struct{}) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for len(r.accepted) > maxRemembered || len(r.accepted) > 0 && time.Since(r.accepted[0].time) >= r.window {
		delete(r.byDigest, r.accepted[0].digest)
		r.accepted = r.accepted[1:]
	}
	if known := r.byDigest[digest]; known != nil {
		return known, false, known.decided
	}
	r.byDigest[digest] = &original{digest: digest, decided: make(chan struct{})}
	return r.byDigest[digest], true, nil
}

// decide notes whether the journal took an original.
func (r *resends) decide(o *original, at time.Time, result journal.Result) {
	if r == nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	close(o.decided)
	if result.Err != nil {
		delete(r.byDigest, o.digest)
		return
	}
	o.number, o.decided = result.Number, nil
	r.accept(o, at, true)
}

// save moves the new digests to the small journal, and drops the expired ones from it.
func (r *resends) save(ctx context.Context) error {
	if r == nil {
		return nil
	}
	r.mu.Lock()
	unsaved, oldest := r.unsaved, time.Now()
	if len(r.accepted) > 0 {
		oldest = r.accepted[0].time
	}
	r.mu.Unlock()
	var expired uint64
	for len(r.runs) > 0 && r.runs[0].time.Before(oldest) {
		expired, r.runs = r.runs[0].number, r.runs[1:]
	}
	if expired > 0 {
		_ = r.kept.Release(expired) // The next release covers these too.
	}
	if len(unsaved) == 0 {
		return nil
	}
	return r.kept.Append(ctx, func(result journal.Result) {
		if result.Err != nil {
			return
		}
		r.runs = append(r.runs, savedRun{result.Number, time.Now()})
		r.mu.Lock()
		defer r.mu.Unlock()
		r.unsaved = r.unsaved[len(unsaved):]
	}, unsaved)
}

func (r *resends) close() error {
	if r == nil {
		return nil
	}
	return r.kept.Close()
}
