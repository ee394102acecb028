package patterns

import (
	"strings"
	"time"
)

// cluster has the lines of one pattern.
type cluster struct {
	// words fill the slots of its frame. One that varies is empty.
	words []string
	counts
	isGone bool
}

// A line joins a cluster with which it shares sureShare of its words. Two short lines that differ in one word, such as
// "refused" and "accepted", mostly tell of different events. So it takes a crowd of those to show that the word varies.
const sureShare, crowd = 0.7, 8

// closest returns the cluster that a line should join, or nil. Its frame has so many keys.
func closest(clusters []*cluster, words []string, keys int) *cluster {
	var best, bestOfCrowd *cluster
	bestShare, similar := -1.0, 0
	for _, c := range clusters {
		same, differing, spanned := c.compare(words)
		share := float64(same) / float64(max(1, same+differing+spanned))
		if differing == 0 && (same+keys > 0 || spanned == 0) {
			share++ // It fits as it is.
		}
		if share >= sureShare && share > bestShare {
			best, bestShare = c, share
		}
		if differing == 1 && same+keys > spanned {
			bestOfCrowd, similar = c, similar+1
		}
	}
	if best == nil && similar >= crowd {
		return bestOfCrowd
	}
	return best
}

// compare counts the cluster's words that a line has too, those that it lacks, and the line's that a wildcard spans.
func (c *cluster) compare(words []string) (same, differing, spanned int) {
	for i, own := range c.words {
		switch {
		case own != "" && own == words[i]:
			same++
		case own != "":
			differing++
		case words[i] != "":
			spanned++
		}
	}
	return same, differing, spanned
}

// widen makes the cluster fit a line, and reports whether that changed it.
func (c *cluster) widen(words []string) (isWider bool) {
	for i, own := range c.words {
		if own != "" && own != words[i] {
			c.words[i], isWider = "", true
		}
	}
	return isWider
}

// covers reports whether its pattern fits all the lines of another cluster.
func (c *cluster) covers(other *cluster) bool {
	_, differing, _ := c.compare(other.words)
	return other != c && differing == 0
}

// counts tells of some lines.
type counts struct {
	lines       int64
	example     string
	first, last time.Time
	byStep      map[int64]int64 // by its start in Unix nanoseconds
}

func (c *counts) add(line string, at time.Time, step time.Duration) {
	if c.lines == 0 {
		c.example = strings.Clone(line[:min(len(line), longestExample)])
		if len(line) > longestExample {
			c.example = strings.ToValidUTF8(c.example, "")
		}
	}
	c.extend(1, at, at)
	if step > 0 {
		c.addToStep(at.UnixNano()-at.UnixNano()%int64(step), 1)
	}
}

func (c *counts) absorb(more counts) {
	if more.lines > c.lines {
		c.example = more.example
	}
	c.extend(more.lines, more.first, more.last)
	for start, lines := range more.byStep {
		c.addToStep(start, lines)
	}
}

func (c *counts) extend(lines int64, first, last time.Time) {
	if c.lines == 0 || first.Before(c.first) {
		c.first = first
	}
	if c.lines == 0 || last.After(c.last) {
		c.last = last
	}
	c.lines += lines
}

func (c *counts) addToStep(start, lines int64) {
	if c.byStep == nil {
		c.byStep = map[int64]int64{}
	}
	c.byStep[start] += lines
}
