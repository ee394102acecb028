package upkeep

import (
	"context"
	"encoding/json"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/otel-lakehouse/lakehouse/internal/foundation/chance"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
)

// lease picks one process to do some work. It only saves work: now and then two may both hold it,
// so the work must be safe to do twice at once. It is for one goroutine.
//
// A free lease is taken with put-if-absent, and given up by deleting it. Its holder writes it again well
// within each term. Another process that sees it unchanged for a whole term takes it over. Each measures
// that by its own clock, so clocks need not agree.
type lease struct {
	store store.Store
	key   string
	own   leaseRecord // Renewed is zero unless this process is known to hold the lease
	// written is whether the stored record may be ours, even from a write that seemed to fail.
	written bool

	other     leaseRecord // as it was last read
	unchanged time.Time   // since when it has been so

	// shared is what the next write says in leaseRecord.Shared. A value in changed asks for that write at once.
	shared  atomic.Bool
	changed chan struct{}
}

// leaseRecord is a lease as it is stored, in JSON.
type leaseRecord struct {
	Version int           `json:"version"`
	Holder  string        `json:"holder"` // new at each start
	Renewed time.Time     `json:"renewed"`
	Term    time.Duration `json:"termNanoseconds"`
	Jobs    jobSettings   `json:"jobs,omitzero"`
	// Shared asks the other collectors to take shares of the merges. Earlier releases pass over it.
	Shared bool `json:"shared,omitempty"`
	// Files are those of a claim.
	Files []fileHash `json:"files,omitempty"`
}

// clockSlack is how far clocks may differ before a living holder's lease looks long dead.
const clockSlack = time.Hour

func newLease(s store.Store, key, holder string, term time.Duration, jobs jobSettings) *lease {
	own := leaseRecord{Version: 1, Holder: holder, Term: term, Jobs: jobs}
	return &lease{store: s, key: key, own: own, changed: make(chan struct{}, 1)}
}

// renewEvery leaves time for two renewals to fail.
func (l *lease) renewEvery() time.Duration { return l.own.Term / 3 }

// hold takes or renews the lease, and reports whether this process has it.
// It makes no request if the lease was renewed lately.
func (l *lease) hold(ctx context.Context) (held bool, _ error) {
	if time.Since(l.own.Renewed) < l.renewEvery() && l.own.Shared == l.shared.Load() {
		return true, nil
	}
	l.own.Renewed = time.Time{}
	stored, err := l.read(ctx)
	switch {
	case errors.Is(err, store.ErrNotFound):
		return l.write(ctx, l.store.Create)
	case err != nil:
		return false, err
	case stored.Holder == l.own.Holder:
		return l.write(ctx, l.store.Put)
	}
	l.written = false
	if !l.hasEnded(stored) {
		return false, nil
	}
	// A store cannot replace an object on a condition, and others may be taking over too. So begin no work
	// yet. The next call reads whose write came last.
	_, err = l.write(ctx, l.store.Put)
	l.own.Renewed, l.other = time.Time{}, leaseRecord{}
	return false, err
}

// hasEnded takes note of another's record, which has just been read, and reports whether its term is over.
func (l *lease) hasEnded(stored leaseRecord) bool {
	if !stored.Renewed.Equal(l.other.Renewed) || stored.Holder != l.other.Holder {
		l.unchanged = time.Now()
	}
	l.other = stored
	return time.Since(l.unchanged) >= stored.Term || time.Since(stored.Renewed)-clockSlack >= stored.Term
}

func (l *lease) read(ctx context.Context) (stored leaseRecord, _ error) {
	data, err := store.Get(ctx, l.store, l.key)
	if err == nil && json.Unmarshal(data, &stored) != nil {
		return leaseRecord{}, nil // A broken record has no term, and so is taken over at once.
	}
	return stored, err
}

func (l *lease) write(ctx context.Context, put func(context.Context, string, store.Content) error) (bool, error) {
	record := l.own
	record.Renewed, record.Shared = time.Now(), l.shared.Load()
	data, _ := json.Marshal(record) // Strings, numbers and the present always encode.
	l.written = true
	err := put(ctx, l.key, store.Bytes(data))
	if errors.Is(err, store.ErrExists) {
		l.other = leaseRecord{}
		return false, nil
	}
	if err == nil {
		l.own = record
	}
	return err == nil, err
}

// keepDuring renews the lease for as long as some work runs. The work may only call share.
// If the lease is lost all the same, the work goes on, since most of it may be done.
func (l *lease) keepDuring(ctx context.Context, work func()) {
	var renewer sync.WaitGroup
	defer renewer.Wait()
	working, finish := context.WithCancel(context.Background())
	defer finish()
	renewer.Go(func() {
		chance.Yield(ctx, "renew "+l.key)
		// The pause is never zero, so that it cannot race with a change.
		pause := max(time.Until(l.own.Renewed.Add(l.renewEvery())), time.Millisecond)
		for working.Err() == nil {
			select {
			case <-time.After(pause):
			case <-l.changed:
			case <-working.Done():
				return
			}
			chance.Yield(ctx, "renew "+l.key)
			if held, err := l.hold(ctx); !held && err == nil {
				return
			}
			pause = l.renewEvery()
		}
	})
	work()
}

// share says whether the other collectors are to help. During keepDuring, that is written without delay.
func (l *lease) share(shared bool) {
	if l.shared.Swap(shared) != shared && len(l.changed) == 0 {
		l.changed <- struct{}{}
	}
}

// release gives the lease up, if this process has it.
func (l *lease) release(ctx context.Context) error {
	if !l.written {
		return nil
	}
	l.own.Renewed = time.Time{}
	stored, err := l.read(ctx)
	if err == nil && stored.Holder == l.own.Holder {
		err = l.store.Delete(ctx, l.key)
	}
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return err
	}
	l.written = false
	return nil
}
