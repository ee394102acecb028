// Package logql reads and applies the part of Loki's query language that Grafana's Explore page sends.
// Whatever else it meets, it refuses by name.
package logql

import (
	"slices"
	"time"

	"github.com/prometheus/prometheus/model/labels"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/needle"
)

// Query has exactly one of its fields set.
type Query struct {
	Logs  *Logs
	Count *Count
	// Constant is the value of a sum such as vector(1)+vector(1), which is how Grafana checks a server.
	Constant *float64
}

// Logs selects logs, and changes their labels. Once parsed, any number of goroutines may use it.
type Logs struct {
	// Selector applies to the labels of a log's stream.
	Selector []*labels.Matcher
	// LineFilters can be tried before the stages wherever they stand, since no stage changes the line.
	LineFilters []LineFilter
	// Demands are those of the label filters. An entry that is kept meets each.
	Demands []Demand

	stages []stage
	// parsers are those that the stages have.
	parsers Parsers
	// read names the labels that the stages look at.
	read []string
}

// LineFilter passes the lines in which a search finds something, or else those in which it does not.
type LineFilter struct {
	needle.Search
	IsNegated bool
}

// Demand is met by an entry that has one of some labels.
type Demand struct {
	OneOf []Label
	// After are the parsers that may have made the label.
	After Parsers
}

// Parsers tells which stages make labels of a line.
type Parsers struct{ JSON, Logfmt bool }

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
func (l *Logs) IsOnlySelector() bool { return len(l.LineFilters)+len(l.stages) == 0 }

// Selects reports whether the selector fits a stream.
func (l *Logs) Selects(stream Labels) bool {
	return !slices.ContainsFunc(l.Selector, func(m *labels.Matcher) bool { return !m.Matches(stream.Get(m.Name)) })
}

// Reads names the labels that decide whether an entry is kept, unless its line is parsed.
func (l *Logs) Reads() (names []string, parsesLine bool) {
	for _, m := range l.Selector {
		names = append(names, m.Name)
	}
	return append(names, l.read...), l.parsers != Parsers{}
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
