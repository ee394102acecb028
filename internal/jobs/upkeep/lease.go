package upkeep

import (
	"context"
	"encoding/json"
	"errors"
	"sync"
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
}

// leaseRecord is a lease as it is stored, in JSON.
type leaseRecord struct {
	Version int           `json:"version"`
	Holder  string        `json:"holder"` // new at each start
	Renewed time.Time     `json:"renewed"`
	Term    time.Duration `json:"termNanoseconds"`
	Jobs    jobSettings   `json:"jobs"`
}

// clockSlack is how far clocks may differ before a living holder's lease looks long dead.
const clockSlack = time.Hour

func newLease(s store.Store, key, holder string, term time.Duration, jobs jobSettings) *lease {
	return &lease{store: s, key: key, own: leaseRecord{Version: 1, Holder: holder, Term: term, Jobs: jobs}}
}

// renewEvery leaves time for two renewals to fail.
func (l *lease) renewEvery() time.Duration { return l.own.Term / 3 }

// hold takes or renews the lease, and reports whether this process has it.
// It makes no request if the lease was renewed lately.
func (l *lease) hold(ctx context.Context) (held bool, _ error) {
	if time.Since(l.own.Renewed) < l.renewEvery() {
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
	if !stored.Renewed.Equal(l.other.Renewed) || stored.Holder != l.other.Holder {
		l.other, l.unchanged = stored, time.Now()
	}
	if time.Since(l.unchanged) < stored.Term && time.Since(stored.Renewed)-clockSlack < stored.Term {
		return false, nil
	}
	// A store cannot replace an object on a condition, and others may be taking over too. So begin no work
	// yet. The next call reads whose write came last.
	_, err = l.write(ctx, l.store.Put)
	l.own.Renewed, l.other = time.Time{}, leaseRecord{}
	return false, err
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
	record.Renewed = time.Now()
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

// keepDuring renews the lease for as long as some work runs. The work must not use the lease.
// If the lease is lost all the same, the work goes on, since most of it may be done.
func (l *lease) keepDuring(ctx context.Context, work func()) {
	var renewer sync.WaitGroup
	defer renewer.Wait()
	done := make(chan struct{})
	defer close(done)
	renewer.Go(func() {
		chance.Yield(ctx, "renew "+l.key)
		// The pause is never zero, so that work which is already done ends the loop first.
		pause := max(time.Until(l.own.Renewed.Add(l.renewEvery())), time.Millisecond)
		for {
			select {
			case <-time.After(pause):
			case <-done:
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
