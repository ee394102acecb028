package pace

import "time"

const (
	// firstCapacity is assumed until a commit has been seen. Even a slow bucket is soon done with it.
	firstCapacity = 8 << 20
	// leastCapacity keeps a commit that was late for another reason, such as an outage, from shedding light traffic.
	leastCapacity = 1 << 20
	// mostCapacity leaves other tables some of the 64 MiB that the engine has in hand, if one stops with a full room.
	mostCapacity = 56 << 20
	// boldestGrowth is how far the fixed part is trusted. Two commits that differed by chance may have given it.
	boldestGrowth = 3
	// These many full commits of one size go by before another size is tried. Each try costs some throughput.
	firstProbeAfter, laterProbesAfter = 2, 8
)

// capacity learns how many bytes may wait for a table, so that they are committed while their senders still wait.
// It has no I/O, lock or clock.
//
// It takes a commit's time to be a fixed part, which is the store's latency, and a part that grows with the bytes.
// Shedding load shortens only the second. Two commits of unlike sizes tell the parts apart.
type capacity struct {
	bytes int64

	fixed     time.Duration
	compared  timedCommit // the newer of the two that gave fixed
	alike     int         // full commits since, all of about its size
	hasProbed bool
}

// timedCommit is what the requests of one commit have shown.
type timedCommit struct {
	bytes    int64
	requests int
	took     time.Duration
	// waited is the longest that one of them waited, which includes a part of the commit before.
	waited time.Duration
	// wasFull is true if other requests found no room meanwhile.
	wasFull bool
}

// learn adjusts the capacity after a commit, for senders that give up after patience.
func (c *capacity) learn(commit timedCommit, patience time.Duration) {
	commit.took = max(commit.took, time.Millisecond)
	c.compare(commit)
	// A request may have to wait for the commit before its own, so a commit gets half of the senders' time.
	// If latency alone takes most of that, smaller commits would only store less, and be little sooner.
	target := patience / 2
	allowed, used := max(target-c.fixed, c.fixed/2), max(commit.took-c.fixed, time.Millisecond)
	growth := min(allowed.Seconds()/used.Seconds(), max(boldestGrowth, target.Seconds()/commit.took.Seconds()))
	fits := int64(growth * float64(commit.bytes))
	isLate := commit.waited > patience*3/4
	if isLate && growth < 1 {
		c.bytes = min(c.bytes, fits)
	} else {
		c.bytes = max(c.bytes, fits)
	}
	if commit.wasFull && c.bytes < mostCapacity || isLate && commit.bytes >= c.bytes/3 {
		c.probe(commit)
	}
	c.bytes = min(max(c.bytes, leastCapacity), mostCapacity)
}

// compare finds the fixed part anew, if a commit is unlike the one that last gave it.
func (c *capacity) compare(commit timedCommit) {
	small, large := c.compared, commit
	if small.bytes > large.bytes {
		small, large = large, small
	}
	if large.bytes < small.bytes*3/2 {
		return
	}
	perByte := float64(large.took-small.took) / float64(large.bytes-small.bytes)
	fixed := small.took - time.Duration(perByte*float64(small.bytes))
	c.fixed = max(0, min(fixed, small.took, large.took))
	c.compared, c.alike = commit, 0
}

// probe changes the size of commits for which load is shed, since the fixed part may have changed unseen.
func (c *capacity) probe(full timedCommit) {
	c.alike++
	if c.alike <= firstProbeAfter || c.hasProbed && c.alike <= laterProbesAfter {
		return
	}
	c.alike, c.hasProbed = 0, true
	if full.requests > 1 {
		c.bytes = full.bytes / 2
	} else {
		c.bytes = full.bytes * 3 // One request is landing, and two join the next commit.
	}
}
