package soak

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/stretchr/testify/assert"
)

// troubles records what was done to the programs, so that each failure and each double can be held to a cause.
type troubles struct {
	mu      sync.Mutex
	kills   []time.Time
	outages int
	excuses []*period // in which a query or a command may fail
}

type period struct{ from, to time.Time }

// excuse begins a period in which readers may fail, and returns the function that ends it.
func (t *troubles) excuse() (end func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	p := &period{from: time.Now()}
	t.excuses = append(t.excuses, p)
	return func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		p.to = time.Now()
	}
}

// excusedSince reports whether such a period overlaps the time from then until now.
func (t *troubles) excusedSince(then time.Time) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.ContainsFunc(t.excuses, func(p *period) bool { return p.to.IsZero() || p.to.After(then) })
}

// makeTrouble kills collectors and takes the bucket down, each on a schedule of its own, so that they also coincide.
func (s *soak) makeTrouble(ctx context.Context) {
	var both sync.WaitGroup
	both.Go(func() { s.killCollectors(ctx, rand.New(rand.NewPCG(*seed, 0))) })
	both.Go(func() { s.failBucket(ctx, rand.New(rand.NewPCG(*seed, 1))) })
	both.Wait()
	s.t.Logf("%d kills and %d outages", len(s.troubles.kills), s.troubles.outages)
	assert.NotEmpty(s.t, s.troubles.kills)
	assert.Positive(s.t, s.troubles.outages)
}

func seconds(dice *rand.Rand, least, most int) time.Duration {
	return time.Duration(1000*least+dice.IntN(1000*(most-least))) * time.Millisecond
}

func (s *soak) killCollectors(ctx context.Context, dice *rand.Rand) {
	for pause(ctx, seconds(dice, 5, 90)) {
		victim := s.collectors[1+dice.IntN(2)]
		victim.Kill()
		s.troubles.kills = append(s.troubles.kills, time.Now())
		pause(ctx, seconds(dice, 0, 20)) // Some come back before Kafka gives their partitions away, and some after.
		assert.NoError(s.t, victim.Start())
	}
}

func (s *soak) failBucket(ctx context.Context, dice *rand.Rand) {
	kinds := []outage{refusing, hanging, losingAnswer}
	for pause(ctx, seconds(dice, 30, 240)) {
		end := s.troubles.excuse()
		s.bucket.set(kinds[s.troubles.outages%len(kinds)])
		pause(ctx, seconds(dice, 2, 45))
		s.bucket.set(noOutage)
		end()
		s.troubles.outages++
	}
}
