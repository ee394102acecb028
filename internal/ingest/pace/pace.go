// Package pace sheds one table's load while senders await its commits. Without it they would all get in, wait for one
// huge commit, give up, and send everything again.
//
// A request needs a place in a room whose size is what the table can commit in time (capacity.go). It is also refused
// if it would have to wait for two commits, and its sender would not (patience.go).
package pace

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/otel-lakehouse/lakehouse/internal/foundation/budget"
)

// quickCommit is short enough that a request which finds no room had better wait for it than be sent again.
const quickCommit = time.Second

// Pace is one table's. It is safe for concurrent use.
type Pace struct {
	room *budget.Budget // of the bytes that are admitted and not committed, whether or not their senders still wait

	mu       sync.Mutex
	capacity capacity
	patience patience
	waiting  []*Place  // those in the journal, in order of number
	awaited  int64     // what those hold of the room
	began    time.Time // the commit under way; zero if there is none
	lastTook time.Duration
	wasFull  bool // a request has found no room since the last commit
}

// Place is a request's place in a table's next commits.
type Place struct {
	pace     *Pace
	share    *budget.Share
	size     int64
	number   uint64
	arrived  time.Time
	patience time.Duration
}

// New returns the pace of a table that has not committed yet.
func New() *Pace {
	return &Pace{room: budget.New(firstCapacity), capacity: capacity{bytes: firstCapacity}}
}

// Take returns nil if the request is to be shed. If there is no room in a table that works, it may wait briefly.
func (p *Pace) Take(ctx context.Context, size int64, works bool) *Place {
	if p.isTooEarly(ctx) {
		return nil
	}
	if share := p.room.TryTake(size); share != nil {
		return p.place(ctx, share, size)
	}
	if isQuick := p.noteFull(); !isQuick || !works {
		return nil
	}
	brief, cancel := context.WithTimeout(ctx, quickCommit)
	defer cancel()
	if share := p.room.Take(brief, size); share != nil {
		return p.place(ctx, share, size)
	}
	return nil
}

// Force admits a request that cannot be shed. Those count for at most half of the room, or a backlog of them would
// keep all other senders out.
func (p *Pace) Force(ctx context.Context, size int64) *Place {
	usage := p.room.Usage()
	return p.place(ctx, p.room.Overdraw(min(size, max(usage.Limit/2-usage.Held, 0))), size)
}

func (p *Pace) place(ctx context.Context, share *budget.Share, size int64) *Place {
	return &Place{pace: p, share: share, size: size, arrived: time.Now(), patience: timeLeft(ctx)}
}

// noteFull notes that a request has found no room, and reports whether a commit would soon make some.
func (p *Pace) noteFull() (isQuick bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.wasFull = true
	return p.lastTook <= quickCommit
}

// Release gives up a place whose request the journal did not take.
func (p *Place) Release() { p.share.Release() }

// Await keeps the place until the table has passed an entry. Its calls must come in order of number.
func (p *Place) Await(number uint64) {
	p.pace.mu.Lock()
	defer p.pace.mu.Unlock()
	p.number = number
	p.pace.awaited += p.share.Size()
	p.pace.waiting = append(p.pace.waiting, p)
}

// HasEnough reports whether the table should commit now, instead of waiting for its interval.
// Requests on their way into the journal do not count yet, since the commit would leave without them.
func (p *Pace) HasEnough() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.capacity.fixed < quickCommit {
		// The other half fills meanwhile, so that the store is not idle while the refused senders pause.
		return p.awaited >= p.capacity.bytes/2
	}
	return p.awaited >= p.capacity.bytes
}

// BeginCommit notes that the table has stopped collecting. A commit that is made again counts from its first try.
func (p *Pace) BeginCommit() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.began.IsZero() && len(p.waiting) > 0 {
		p.began = time.Now()
	}
}

// Passed frees the places of the entries that the table is done with, and learns from how long they took.
func (p *Pace) Passed(done uint64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	count := 0
	for count < len(p.waiting) && p.waiting[count].number <= done {
		count++
	}
	if count == 0 {
		return
	}
	committed := p.waiting[:count]
	commit := timedCommit{requests: count, waited: time.Since(committed[0].arrived), wasFull: p.wasFull}
	commit.took = min(commit.waited, time.Since(p.began))
	shortest := min(p.patience.known(), UsualPatience)
	for _, each := range committed {
		commit.bytes += each.size
		shortest = min(shortest, each.patience)
	}
	p.capacity.learn(commit, max(shortest, leastPatience))
	p.began, p.lastTook, p.wasFull = time.Time{}, commit.took, false
	p.room.SetLimit(p.capacity.bytes)
	for _, each := range committed {
		p.awaited -= each.share.Size()
		each.Release()
	}
	p.waiting = slices.Delete(p.waiting, 0, count)
}
