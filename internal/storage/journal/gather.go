package journal

import "time"

// A sync costs about as much CPU as converting a hundred records, whatever its size, and on a quick disk it is over
// before a second entry has come. So the writer waits a moment for the callers that were appending at the same time as
// its last write. A caller that is alone never waits.
const (
	// fullGroup is how many entries are worth waiting for. With more, cores would idle for little further gain.
	fullGroup = 4
	// The wait is bounded by a multiple of the last write's time too, so a sync that costs nothing is not waited for.
	longestGathering, gatheringPerWrite = 4 * time.Millisecond, 8
)

// gathering is what the last write has taught about the next. The journal's lock guards it.
type gathering struct {
	expected int           // entries
	patience time.Duration // how long to wait for them
	complete chan struct{} // nil unless the writer waits
}

// learn takes the number of entries that were written or queued when a write ended, and how long it took.
func (g *gathering) learn(concurrent int, took time.Duration) {
	g.expected, g.patience = min(concurrent, fullGroup), min(gatheringPerWrite*took, longestGathering)
}

// notice ends the writer's wait if enough entries are queued.
func (g *gathering) notice(queued int) {
	if g.complete != nil && queued >= g.expected {
		close(g.complete)
		g.complete = nil
	}
}

// gather returns once the expected entries are queued, or are overdue.
func (j *Journal) gather() {
	j.mu.Lock()
	g := &j.gathering
	if len(j.queue) >= g.expected || g.patience == 0 {
		j.mu.Unlock()
		return
	}
	complete, overdue := make(chan struct{}), time.NewTimer(g.patience)
	g.complete = complete
	j.mu.Unlock()
	defer overdue.Stop()
	select {
	case <-complete:
	case <-overdue.C:
	}
}
