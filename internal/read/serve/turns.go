package serve

import (
	"context"
	"sync"

	"golang.org/x/sync/semaphore"
)

// turns lets so many queries run at once. Where there are several readers, each leaves one turn to the others.
type turns struct {
	count int
	all   *semaphore.Weighted

	mu     sync.Mutex
	shares map[string]*semaphore.Weighted // by reader
}

func newTurns(count int) *turns {
	return &turns{count: count, all: semaphore.NewWeighted(int64(count)), shares: map[string]*semaphore.Weighted{}}
}

// take waits for a turn. A query waits within its reader's share first, so one reader's queue is never before another.
func (t *turns) take(ctx context.Context, reader string, hasRivals bool) (giveBack func(), _ error) {
	share := semaphore.NewWeighted(1)
	if hasRivals {
		share = t.shareOf(reader)
	}
	if err := share.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	if err := t.all.Acquire(ctx, 1); err != nil {
		share.Release(1)
		return nil, err
	}
	return sync.OnceFunc(func() {
		t.all.Release(1)
		share.Release(1)
	}), nil
}

func (t *turns) shareOf(reader string) *semaphore.Weighted {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.shares[reader] == nil {
		t.shares[reader] = semaphore.NewWeighted(int64(max(t.count-1, 1)))
	}
	return t.shares[reader]
}
