package delta

import (
	"context"
	"time"

	"github.com/otel-lakehouse/lakehouse/internal/foundation/chance"
)

// turns keeps writers that commit at the same moments from all trying the same version, since each loss
// costs several requests. Time is cut into rounds with room for every writer. One that loses picks a random
// moment of the round, waits for it, and keeps it for as long as it wins there. Soon each has its own.
//
// The writers exchange nothing, and their clocks need not agree. One that seldom loses does not wait.
type turns struct {
	moment  time.Duration // within the longest round
	request time.Duration // how long the store took over the last lost attempt
	left    int           // how many more attempts wait for the moment
	wary    int           // for how many more commits a loss counts as a repeated one
	lastWin time.Time
}

const (
	// An attempt can lose during two requests. A round has room for a third, so that free moments are easy to find.
	requestsPerTurn = 3
	// longestRound keeps an answer within the five seconds for which many senders wait.
	longestRound = 4096 * time.Millisecond
	// After two losses within waryCommits, a writer takes turns for turnsTaken commits.
	waryCommits, turnsTaken = 4, 64
)

// round returns a power of two, so that writers whose measures differ still keep in step.
func (t *turns) round(writers int) time.Duration {
	round := time.Millisecond
	for round < longestRound && round < time.Duration(writers)*requestsPerTurn*t.request {
		round *= 2
	}
	return round
}

// await returns when it is time for an attempt at a commit that began at some time, or when the context ends.
func (t *turns) await(ctx context.Context, began time.Time, writers int, name string) {
	if t.left == 0 {
		return
	}
	round := t.round(writers)
	// Writers that one signal sets off keep their order by counting from it. Those that never rest go by the clock.
	origin := began
	if began.Sub(t.lastWin) < round {
		origin = time.Unix(0, 0)
	}
	past := (time.Since(origin) + longestRound - t.moment) % round
	select {
	case <-time.After(round - past):
	case <-ctx.Done():
	}
	chance.Yield(ctx, "turn at "+name)
}

func (t *turns) lost(ctx context.Context, request time.Duration) {
	t.moment, t.request = chance.Below(ctx, longestRound), request
	if t.wary > 0 || t.left > 0 {
		t.left = turnsTaken
	} else {
		t.left = 1
	}
	t.wary = waryCommits
}

func (t *turns) won(writers int) {
	// A writer that commits in every round would get in everyone's way if it stopped taking turns.
	busy := t.left > 1 && time.Since(t.lastWin) < 2*t.round(writers)
	if !busy {
		t.left = max(t.left-1, 0)
	}
	t.wary, t.lastWin = max(t.wary-1, 0), time.Now()
}

// noteLoss counts only a loss to a crowd. A lone writer may lose to its upkeep, but should not wait for that.
func (t *Table) noteLoss(ctx context.Context, request time.Duration) {
	if t.crowded() {
		t.turns.lost(ctx, request)
	}
}

func (t *Table) noteWin() {
	t.turns.won(t.crowd.size())
	if !t.crowded() {
		t.turns = turns{}
	}
}
