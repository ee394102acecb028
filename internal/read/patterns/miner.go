// Package patterns finds the templates of log lines, such as "user <_> paid <_>", and counts the lines of each.
//
// Words that are surely variable are masked first (shape.go). Lines with the same punctuation and keys then share
// a pattern if most of their other words agree (cluster.go), much as in the algorithm Drain.
package patterns

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"
)

// Pattern is a template, with what is known of its lines.
type Pattern struct {
	// Text has a Wildcard for each part that varies. Its Filter finds every line that was counted for it.
	Text  string
	Count int64
	// Example is one of the lines, cut to 2 KiB.
	Example     string
	First, Last time.Time
	// Samples has the steps in which there are lines, in order.
	Samples []Sample
}

// Sample counts the lines of the step that begins at a time.
type Sample struct {
	Time  time.Time
	Count int64
}

// These bound a Miner's memory, and its time for a line.
const (
	mostClusters   = 4000
	mostOfOneFrame = 200
	shapesSize     = 4 << 20
	longestExample = 2 << 10
)

// MostBytes is about the most memory that a Miner takes, besides its Samples.
const MostBytes = 32 << 20

// Miner finds the patterns of the lines that it is given. Once it has thousands, it gives up the rarest, and counts
// their lines for the pattern that is only a Wildcard. Its zero value is ready for use by one goroutine.
type Miner struct {
	// Step, if set, has each pattern's lines counted by time too. The steps begin at its multiples in Unix time.
	Step time.Duration

	byFrame  map[string][]*cluster
	clusters int
	// other has the lines of the clusters that were given up. No wildcard matches an empty line, so those stay apart.
	other, empty counts

	byShape   map[string]*cluster
	shapeSize int
	shape     []byte
}

// Add counts a line. It keeps no reference to it.
func (m *Miner) Add(line string, at time.Time) {
	if line == "" {
		m.empty.add(line, at, m.Step)
		return
	}
	m.shape = appendShape(m.shape[:0], line)
	c := m.byShape[string(m.shape)]
	if c == nil || c.isGone {
		shape := string(m.shape)
		c = m.clusterOf(shape)
		m.remember(shape, c)
	}
	c.add(line, at, m.Step)
}

func (m *Miner) remember(shape string, c *cluster) {
	if m.byShape == nil || m.shapeSize > shapesSize {
		m.byShape, m.shapeSize = map[string]*cluster{}, 0
	}
	const perShape = 256
	m.byShape[shape], m.shapeSize = c, m.shapeSize+perShape+len(shape)
}

// clusterOf returns the cluster that a shape's lines belong to, which it may have to widen or to make.
func (m *Miner) clusterOf(shape string) *cluster {
	if m.byFrame == nil {
		m.byFrame = map[string][]*cluster{}
	}
	frame, words, keys := split(shape)
	if c := closest(m.byFrame[frame], words, keys); c != nil {
		if c.widen(words) {
			m.giveUp(frame, c.covers, &c.counts)
		}
		return c
	}
	if m.clusters == mostClusters {
		m.giveUpRarest(slices.Sorted(maps.Keys(m.byFrame))...)
	} else if len(m.byFrame[frame]) == mostOfOneFrame {
		m.giveUpRarest(frame)
	}
	made := &cluster{words: words}
	m.byFrame[frame], m.clusters = append(m.byFrame[frame], made), m.clusters+1
	return made
}

// giveUp removes some of a frame's clusters, and adds their lines to others.
func (m *Miner) giveUp(frame string, isSpare func(*cluster) bool, into *counts) {
	m.byFrame[frame] = slices.DeleteFunc(m.byFrame[frame], func(c *cluster) bool {
		if isSpare(c) {
			into.absorb(c.counts)
			*c, m.clusters = cluster{isGone: true}, m.clusters-1
		}
		return c.isGone
	})
	if len(m.byFrame[frame]) == 0 {
		delete(m.byFrame, frame)
	}
}

// giveUpRarest removes half of some frames' clusters.
func (m *Miner) giveUpRarest(frames ...string) {
	var all []*cluster
	for _, frame := range frames {
		all = append(all, m.byFrame[frame]...)
	}
	slices.SortStableFunc(all, func(a, b *cluster) int { return cmp.Compare(a.lines, b.lines) })
	for _, c := range all[:len(all)/2] {
		c.isGone = true
	}
	for _, frame := range frames {
		m.giveUp(frame, func(c *cluster) bool { return c.isGone }, &m.other)
	}
}

// Patterns returns those of all lines so far, the most frequent first. Their counts add up to the number of lines.
func (m *Miner) Patterns() []Pattern {
	byText := map[string]*counts{}
	add := func(text string, c counts) {
		if c.lines > 0 {
			byText[text] = cmp.Or(byText[text], &counts{})
			byText[text].absorb(c)
		}
	}
	add("", m.empty)
	add(Wildcard, m.other)
	for frame, clusters := range m.byFrame {
		for _, c := range clusters {
			add(join(frame, c.words), c.counts)
		}
	}
	var found []Pattern
	for text, c := range byText {
		p := Pattern{Text: text, Count: c.lines, Example: c.example, First: c.first, Last: c.last}
		for _, start := range slices.Sorted(maps.Keys(c.byStep)) {
			p.Samples = append(p.Samples, Sample{time.Unix(0, start).UTC(), c.byStep[start]})
		}
		found = append(found, p)
	}
	slices.SortFunc(found, func(a, b Pattern) int {
		return cmp.Or(cmp.Compare(b.Count, a.Count), strings.Compare(a.Text, b.Text))
	})
	return found
}
