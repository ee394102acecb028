// Package logql reads and applies the part of Loki's query language that Grafana's Explore page sends.
// Whatever else it meets, it refuses by name.
package logql

import (
	"slices"
	"time"

	"github.com/prometheus/prometheus/model/labels"
)

// Query has exactly one of its fields set.
type Query struct {
	Logs  *Logs
	Count *Count
	// Constant is the value of a sum such as vector(1)+vector(1), which is how Grafana checks a server.
	Constant *float64
}

// Logs selects logs, and changes their labels. It is for one goroutine.
type Logs struct {
	// Selector applies to the labels of a log's stream.
	Selector []*labels.Matcher
	// lineFilters can be tried before the stages wherever they stand, since no stage changes the line.
	lineFilters []func(line string) bool
	stages      []stage
}

// stage may change an entry's labels. It reports whether the entry is kept.
type stage func(*Entry) bool

// Count counts logs in a window of time that slides.
type Count struct {
	*Logs
	Window time.Duration
	// PerSecond divides each count by the window.
	PerSecond bool
	// IsSummed adds up the series that agree in the labels By. Otherwise every label tells series apart.
	IsSummed bool
	By       []string
}

// IsOnlySelector reports whether nothing follows the braces.
func (l *Logs) IsOnlySelector() bool { return len(l.lineFilters)+len(l.stages) == 0 }

// Selects reports whether the selector fits a stream.
func (l *Logs) Selects(stream Labels) bool {
	return !slices.ContainsFunc(l.Selector, func(m *labels.Matcher) bool { return !m.Matches(stream.Get(m.Name)) })
}

// FiltersLines reports whether there are line filters.
func (l *Logs) FiltersLines() bool { return len(l.lineFilters) > 0 }

// KeepsLine reports whether a line passes the line filters.
func (l *Logs) KeepsLine(line string) bool {
	for _, passes := range l.lineFilters {
		if !passes(line) {
			return false
		}
	}
	return true
}

// Process runs the stages, and reports whether the entry is kept.
func (l *Logs) Process(e *Entry) bool {
	for _, keeps := range l.stages {
		if !keeps(e) {
			return false
		}
	}
	return true
}
