// Package budget bounds the bytes that concurrent requests hold.
package budget

import (
	"context"
	"slices"
	"sync"
)

// Budget has room while less than its limit is held. So it is overdrawn by at most one request, a request of any size
// gets in when nothing is held, and small requests cannot starve a large one. It is safe for concurrent use.
type Budget struct {
	mu          sync.Mutex
	limit, held int64
	line        []*waiter // oldest first; empty while there is room
	growers     []*waiter // empty while there is room
	overdrawer  *Share    // the one share that may grow without room, until there is room or it is released
}

// waiter is a share that waits to have a size.
type waiter struct {
	share    *Share
	size     int64
	admitted chan struct{}
}

// Share is what one request holds of a budget.
type Share struct {
	budget *Budget
	size   int64 // guarded by the budget's lock
}

// Usage is the state of a budget at one moment.
type Usage struct {
	Limit, Held int64
	Waiting     int // requests
}

// IsFull reports whether there is no room.
func (u Usage) IsFull() bool { return u.Held >= u.Limit }

// New returns a budget of which nothing is held.
func New(limit int64) *Budget { return &Budget{limit: limit} }

// Usage returns the present state.
func (b *Budget) Usage() Usage {
	b.mu.Lock()
	defer b.mu.Unlock()
	return Usage{b.limit, b.held, len(b.line) + len(b.growers)}
}

// SetLimit changes the limit. It takes nothing back.
func (b *Budget) SetLimit(limit int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.limit = limit
	b.admitWaiters()
}

// Take waits in line for room. It returns nil if the context ends first.
func (b *Budget) Take(ctx context.Context, size int64) *Share {
	share := &Share{budget: b}
	if !share.waitIn(ctx, &b.line, size) {
		return nil
	}
	return share
}

// TryTake returns nil if there is no room now.
func (b *Budget) TryTake(size int64) *Share {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.held >= b.limit {
		return nil
	}
	b.held += size
	return &Share{b, size}
}

// Overdraw takes a share whether or not there is room.
func (b *Budget) Overdraw(size int64) *Share {
	share := &Share{budget: b}
	share.Resize(size)
	return share
}

// waitIn joins one of the budget's queues, and reports whether the share got its size before the context ended.
func (s *Share) waitIn(ctx context.Context, queue *[]*waiter, size int64) bool {
	b, w := s.budget, &waiter{s, size, make(chan struct{})}
	b.mu.Lock()
	*queue = append(*queue, w)
	b.admitWaiters()
	b.mu.Unlock()
	select {
	case <-w.admitted:
		return true
	case <-ctx.Done():
		b.mu.Lock()
		defer b.mu.Unlock()
		return !w.leave(queue)
	}
}

// leave reports whether the waiter was still in the queue.
func (w *waiter) leave(queue *[]*waiter) bool {
	at := slices.Index(*queue, w)
	if at >= 0 {
		*queue = slices.Delete(*queue, at, at+1)
	}
	return at >= 0
}

func (b *Budget) admitWaiters() {
	b.admitGrowers()
	for len(b.line) > 0 && b.held < b.limit {
		b.admit(b.line[0])
		b.line = b.line[1:]
	}
}

func (b *Budget) admit(w *waiter) {
	b.held += w.size - w.share.size
	w.share.size = w.size
	close(w.admitted)
}

// Resize changes the share's size, whether or not there is room.
func (s *Share) Resize(size int64) {
	s.budget.mu.Lock()
	defer s.budget.mu.Unlock()
	s.resize(size)
}

func (s *Share) resize(size int64) {
	b := s.budget
	b.held += size - s.size
	s.size = size
	if b.held < b.limit || size == 0 && b.overdrawer == s {
		b.overdrawer = nil
	}
	b.admitWaiters()
}

// Release gives the share back. A second call does nothing.
func (s *Share) Release() { s.Resize(0) }
