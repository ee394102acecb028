package budget

import (
	"cmp"
	"context"
	"slices"
)

// Grow waits for room to raise the share to a size, ahead of the requests that have no share yet.
// It reports false, and leaves the share as it is, if the context ends first.
//
// Shares that fill the budget and all want more would wait for each other forever. So one share at a time
// grows without room, which overdraws the budget by one more request.
func (s *Share) Grow(ctx context.Context, size int64) bool {
	return s.waitIn(ctx, &s.budget.growers, size)
}

// Shrink lowers the share to a size, unless it is smaller already.
func (s *Share) Shrink(size int64) {
	b := s.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	if size < s.size {
		s.resize(size)
	}
}

// Size returns what the share holds.
func (s *Share) Size() int64 {
	s.budget.mu.Lock()
	defer s.budget.mu.Unlock()
	return s.size
}

func (b *Budget) admitGrowers() {
	for g := b.nextGrower(); g != nil; g = b.nextGrower() {
		if b.held >= b.limit {
			b.overdrawer = g.share
		}
		g.leave(&b.growers)
		b.admit(g)
	}
}

// nextGrower returns nil if none may grow now. The largest goes first: room that is spread evenly finishes no request.
func (b *Budget) nextGrower() *waiter {
	if len(b.growers) == 0 {
		return nil
	}
	if b.held < b.limit || b.overdrawer == nil {
		return slices.MaxFunc(b.growers, func(x, y *waiter) int { return cmp.Compare(x.size, y.size) })
	}
	for _, g := range b.growers {
		if g.share == b.overdrawer {
			return g
		}
	}
	return nil
}
