package resends

import "maps"

// A sender whose wait for a commit has run out sends its request again, for as long as the store is down. The first
// copy is still waiting then. Were its window to end meanwhile, a second copy would be let in, and the two would be
// too far apart for the table to compare. So such a request is remembered until its commit, and for a window after it.

// KeepUntilCommitted notes an entry whose sender was told to try again. Call RenewUpTo after it.
func (m *Memory) KeepUntilCommitted(d Digest, number uint64) {
	if d == (Digest{}) {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.unanswered[d] = number
}

// RenewUpTo begins the window anew for the unanswered entries that every table is done with.
func (m *Memory) RenewUpTo(done uint64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	maps.DeleteFunc(m.unanswered, func(d Digest, number uint64) bool {
		if number > done {
			return false
		}
		if _, isKnown := m.numbers[d]; isKnown {
			m.outdated[d]++
		}
		m.numbers[d] = number
		m.accepted = append(m.accepted, sighting{d, m.now().UnixMicro()})
		return true
	})
}

// forget ends the window of a digest's oldest sighting.
func (m *Memory) forget(d Digest) {
	switch m.outdated[d] {
	case 0:
		delete(m.numbers, d)
	case 1:
		delete(m.outdated, d)
	default:
		m.outdated[d]--
	}
}
