package ingest

import "maps"

// A sender whose wait for a commit has run out sends its request again, for as long as the store is down. The first
// copy is still waiting then. Were its window to end meanwhile, a second copy would be let in, and the two would be
// too far apart for the table to compare. So such a request is remembered until its commit, and for a window after it.

// keepUntilCommitted notes an entry whose sender was told to try again.
func (e *Engine) keepUntilCommitted(d digest, number uint64) {
	if d == (digest{}) {
		return
	}
	e.resends.mu.Lock()
	defer e.resends.mu.Unlock()
	e.resends.unanswered[d] = number
	e.release.raise() // in case the commit has landed since
}

// renewUpTo begins the window anew for the unanswered entries that every table is done with.
func (r *resends) renewUpTo(done uint64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	maps.DeleteFunc(r.unanswered, func(d digest, number uint64) bool {
		if number > done {
			return false
		}
		if _, isKnown := r.numbers[d]; isKnown {
			r.outdated[d]++
		}
		r.numbers[d] = number
		r.accepted = append(r.accepted, sighting{d, r.now().UnixMicro()})
		return true
	})
}

// forget ends the window of a digest's oldest sighting.
func (r *resends) forget(d digest) {
	switch r.outdated[d] {
	case 0:
		delete(r.numbers, d)
	case 1:
		delete(r.outdated, d)
	default:
		r.outdated[d]--
	}
}
