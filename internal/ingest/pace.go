package ingest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/otel-lakehouse/lakehouse/internal/foundation/budget"
	"github.com/otel-lakehouse/lakehouse/internal/storage/journal"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
)

const (
	// usualPatience is how long OpenTelemetry's SDKs wait for an answer. HTTP does not tell a sender's own limit.
	usualPatience = 10 * time.Second
	// leastPatience keeps a sender that was killed, or that hardly waits, from shedding the others' load.
	leastPatience = 2 * time.Second
	// hangUpMemory is how long a sender that has hung up counts for the others.
	hangUpMemory = 5 * time.Minute
	// quickCommit is short enough that a request which finds no room had better wait for it than be sent again.
	quickCommit = time.Second
)

// pace sheds one table's load while senders await its commits. Without it they would all get in, wait for one huge
// commit, give up, and send everything again. Its lock may be taken while the feed's is held.
type pace struct {
	room *budget.Budget // of the bytes that are admitted and not committed, whether or not their senders still wait
	// wasFull is set if a request has found no room since the last commit.
	wasFull atomic.Bool

	mu       sync.Mutex
	capacity capacity
	waiting  []*place  // those in the journal, in order of number
	began    time.Time // the commit under way; zero if there is none
	lastTook time.Duration

	hungUp      time.Time
	hungUpAfter time.Duration
}

// place is a request's place in one table's next commits.
type place struct {
	feed     *feed
	share    *budget.Share
	size     int64
	number   uint64
	arrived  time.Time
	patience time.Duration
}

func newPace() *pace {
	return &pace{room: budget.New(firstCapacity), capacity: capacity{bytes: firstCapacity}}
}

// places are one request's, in each of its tables.
type places []*place

// takePlaces admits a request to all of its tables or to none.
func (e *Engine) takePlaces(ctx context.Context, head *request.Head, size int64) (taken places, _ error) {
	if !e.sendersAwaitCommit() {
		return nil, nil
	}
	for _, f := range e.feedsOf(head) {
		share := f.takeRoom(ctx, size)
		if share == nil {
			taken.release()
			return nil, f.overload()
		}
		taken = append(taken, &place{feed: f, share: share, size: size, arrived: time.Now(), patience: patienceOf(ctx)})
	}
	return taken, nil
}

func patienceOf(ctx context.Context) time.Duration {
	if deadline, has := ctx.Deadline(); has {
		return min(time.Until(deadline), usualPatience)
	}
	return usualPatience
}

// takeRoom returns nil if the request is to be shed.
func (f *feed) takeRoom(ctx context.Context, size int64) *budget.Share {
	if !senderRetries(ctx) {
		// It cannot be shed. It counts for at most half of the room, or a backlog would keep all other senders out.
		usage := f.pace.room.Usage()
		return f.pace.room.Overdraw(min(size, max(usage.Limit/2-usage.Held, 0)))
	}
	if f.pace.isTooEarly(ctx) {
		return nil
	}
	if share := f.pace.room.TryTake(size); share != nil {
		return share
	}
	f.pace.wasFull.Store(true)
	f.hurry()
	if f.pace.lastWasSlow() || f.health.err() != nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, quickCommit)
	defer cancel()
	return f.pace.room.Take(ctx, size)
}

func (f *feed) overload() error {
	if err := f.health.err(); err != nil {
		return fmt.Errorf("table %s cannot commit, and takes no more requests until it can: %s", f.Name, err.Error())
	}
	return fmt.Errorf("%w: table %s has as much waiting as it can commit before the senders give up; "+
		"send this request again later, and check the store's speed if that lasts", ErrOverloaded, f.Name)
}

func (ps places) release() {
	for _, p := range ps {
		p.share.Release()
	}
}

// settle notes whether the journal took the request. Its calls come in order of number.
func (ps places) settle(result journal.Result) {
	if result.Err != nil {
		ps.release()
		return
	}
	for _, p := range ps {
		p.number = result.Number
		p.feed.pace.add(p)
		p.feed.pace.passed(p.feed.progress().done) // A worker that reads the journal may have been quicker.
	}
}

// hurryIfFull has the tables commit at once whose room is filling up, instead of waiting for their interval.
func (ps places) hurryIfFull() {
	for _, p := range ps {
		if p.feed.pace.hasEnoughForACommit() {
			p.feed.hurry()
		}
	}
}

func (p *pace) hasEnoughForACommit() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	usage := p.room.Usage()
	if p.capacity.fixed < quickCommit {
		// The other half fills meanwhile, so that the store is not idle while the refused senders pause.
		return usage.Held >= usage.Limit/2
	}
	return usage.Held >= min(usage.Limit, MaxInHand/2)
}

func (p *pace) add(admitted *place) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.waiting = append(p.waiting, admitted)
}

// beginCommit notes that the table has stopped collecting. A commit that is made again counts from its first try.
func (p *pace) beginCommit() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.began.IsZero() && len(p.waiting) > 0 {
		p.began = time.Now()
	}
}

func (p *pace) lastWasSlow() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.lastTook > quickCommit
}

// isTooEarly reports whether the store's latency lets a sender wait for one commit, but not also for what is left of
// the one under way. Only a sender that is known to give up is refused for that, and only under load.
func (p *pace) isTooEarly(ctx context.Context) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	isLight := !p.wasFull.Load() && p.room.Usage().Held < leastCapacity
	if p.began.IsZero() || isLight {
		return false
	}
	latency, underWay := min(p.capacity.fixed, p.lastTook), time.Since(p.began)
	justMisses := func(patience time.Duration) bool {
		inTime := patience * 9 / 10
		return latency < inTime && 2*latency-underWay > inTime
	}
	deadline, hasDeadline := ctx.Deadline()
	return hasDeadline && justMisses(time.Until(deadline)) ||
		time.Since(p.hungUp) < hangUpMemory && justMisses(p.hungUpAfter)
}

// noteHangUp learns a sender's patience, if it has gone before its answer and its deadline.
func noteHangUp(ctx context.Context, feeds []*feed, after time.Duration) {
	if !senderRetries(ctx) || !errors.Is(ctx.Err(), context.Canceled) || after < leastPatience {
		return
	}
	for _, f := range feeds {
		f.pace.mu.Lock()
		f.pace.hungUp, f.pace.hungUpAfter = time.Now(), after
		f.pace.mu.Unlock()
	}
}

// passed frees the places of the entries that the table is done with, and learns from how long they took.
func (p *pace) passed(done uint64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	count := 0
	for count < len(p.waiting) && p.waiting[count].number <= done {
		count++
	}
	if count == 0 {
		return
	}
	committed := places(p.waiting[:count])
	commit := timedCommit{requests: count, waited: time.Since(committed[0].arrived), wasFull: p.wasFull.Swap(false)}
	commit.took = min(commit.waited, time.Since(p.began))
	for _, each := range committed {
		commit.bytes += each.size
	}
	p.capacity.learn(commit, p.patience(committed))
	p.began, p.lastTook = time.Time{}, commit.took
	p.room.SetLimit(p.capacity.bytes)
	committed.release()
	p.waiting = slices.Delete(p.waiting, 0, count)
}

// patience returns how long the least patient sender waits.
func (p *pace) patience(committed places) time.Duration {
	shortest := usualPatience
	if time.Since(p.hungUp) < hangUpMemory {
		shortest = min(shortest, p.hungUpAfter)
	}
	for _, each := range committed {
		shortest = min(shortest, each.patience)
	}
	return max(shortest, leastPatience)
}
