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

// recent remembers the requests of the last while, to recognise a resend. A nil
// *recent remembers nothing.
//
// A request's digest is durable with its journal entry. Before that entry is
// released, the digest moves to a small journal of its own, each of whose entries
// is a run of digest [16] | ingest time, Unix µs, little-endian i64.
type recent struct {
	window time.Duration
	kept   *journal.Journal
	runs   []savedRun // only the releasing goroutine touches these two

	mu      sync.Mutex
	seen    map[[16]byte]*sighting
	order   []*sighting // the accepted ones, oldest first
	unsaved []byte
}

type sighting struct {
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

func newRecent(window time.Duration) *recent {
	return &recent{window: window, seen: map[[16]byte]*sighting{}}
}

// digest covers the stream and the envelope's headers: the same payload from elsewhere is no resend.
func digest(head *request.Head, payload []byte) [16]byte {
	hash := sha256.New()
	hash.Write(head.AppendOrigin([]byte{byte(head.Signal)}))
	hash.Write(payload)
	return [16]byte(hash.Sum(nil))
}

func (r *recent) open(ctx context.Context, fsys vfs.FS, dir string) (err error) {
	if r == nil {
		return nil
	}
	r.kept, err = journal.Open(ctx, journal.Options{FS: fsys, Dir: dir, MaxSize: 8 * maxRemembered * savedSize, Found: func(number uint64, data []byte) {
		var at time.Time
		for ; len(data) >= savedSize; data = data[savedSize:] {
			at = time.UnixMicro(int64(binary.LittleEndian.Uint64(data[16:])))
			r.remember([16]byte(data), at, false)
		}
		r.runs = append(r.runs, savedRun{number, at})
	}})
	slices.SortFunc(r.order, func(a, b *sighting) int { return a.time.Compare(b.time) })
	return err
}

// remember notes a request that an earlier process accepted.
func (r *recent) remember(digest [16]byte, at time.Time, unsaved bool) {
	if r != nil && digest != [16]byte{} && time.Since(at) < r.window && r.seen[digest] == nil {
		r.seen[digest] = &sighting{digest: digest}
		r.accept(r.seen[digest], at, unsaved)
	}
}

func (r *recent) accept(s *sighting, at time.Time, unsaved bool) {
	s.time, r.order = at, append(r.order, s)
	if unsaved {
		r.unsaved = binary.LittleEndian.AppendUint64(append(r.unsaved, s.digest[:]...), uint64(at.UnixMicro()))
	}
}

// claim returns the accepted request that this one repeats; or else a new sighting,
// which the caller must confirm or abandon. A twin that is under way is waited for.
func (r *recent) claim(ctx context.Context, digest [16]byte) (_ *sighting, resent bool, _ error) {
	for {
		r.mu.Lock()
		for len(r.order) > 0 && (len(r.order) > maxRemembered || time.Since(r.order[0].time) >= r.window) {
			delete(r.seen, r.order[0].digest)
			r.order = r.order[1:]
		}
		s := r.seen[digest]
		if s == nil {
			s = &sighting{digest: digest, decided: make(chan struct{})}
			r.seen[digest] = s
			r.mu.Unlock()
			return s, false, nil
		}
		decided := s.decided
		r.mu.Unlock()
		if decided == nil {
			return s, true, nil
		}
		select {
		case <-decided:
		case <-ctx.Done():
			return nil, false, ctx.Err()
		}
	}
}

func (r *recent) confirm(s *sighting, at time.Time, number uint64) {
	if r != nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		close(s.decided)
		s.number, s.decided = number, nil
		r.accept(s, at, true)
	}
}

func (r *recent) abandon(s *sighting) {
	if r != nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		close(s.decided)
		delete(r.seen, s.digest)
	}
}

func (r *recent) save(ctx context.Context) error {
	if r == nil {
		return nil
	}
	r.mu.Lock()
	unsaved, oldest := r.unsaved, time.Now()
	if len(r.order) > 0 {
		oldest = r.order[0].time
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
	return r.kept.Append(context.WithoutCancel(ctx), func(result journal.Result) {
		if result.Err != nil {
			return
		}
		r.runs = append(r.runs, savedRun{result.Number, time.Now()})
		r.mu.Lock()
		defer r.mu.Unlock()
		r.unsaved = r.unsaved[len(unsaved):]
	}, unsaved)
}

func (r *recent) close() error {
	if r == nil {
		return nil
	}
	return r.kept.Close()
}
