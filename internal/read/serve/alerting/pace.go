package alerting

import (
	"slices"
	"time"
)

// pace is how often one collector has committed lately.
//
// A collector that has lost the store looks like one that is sent nothing. If its commits were steady, the rules wait
// for the next. To wait for one that commits only now and then would make every page late in a large fleet.
type pace struct {
	last time.Time
	gaps []time.Duration // between its last commits, the oldest first
	// isOlder says that it had committed before the server started, so it may have been steady.
	isOlder bool
}

const (
	// A pace is judged once it has fewestGaps, by up to mostGaps.
	fewestGaps, mostGaps = 2, 8
	// From gapsWithOutlier on, the longest is passed over. It may have been an outage.
	gapsWithOutlier = 4
)

// note takes the time of the collector's last commit.
func (p *pace) note(last time.Time) {
	if !last.After(p.last) {
		return
	}
	if len(p.gaps) == mostGaps {
		p.gaps = slices.Delete(p.gaps, 0, 1)
	}
	p.gaps, p.last = append(p.gaps, last.Sub(p.last)), last
}

// usualGaps returns the shortest and the longest, and reports whether those differ by no more than a tolerance.
func (p *pace) usualGaps(tolerance time.Duration) (shortest, longest time.Duration, isSteady bool) {
	if len(p.gaps) < fewestGaps {
		return 0, tolerance, p.isOlder
	}
	gaps := slices.Sorted(slices.Values(p.gaps))
	if len(gaps) >= gapsWithOutlier {
		gaps = gaps[:len(gaps)-1]
	}
	shortest, longest = gaps[0], gaps[len(gaps)-1]
	return shortest, longest, longest-shortest <= tolerance
}
