// Package logql reads Loki's query language, and applies its stages to logs.
//
// Only the range aggregations of a metric query are particular to logs. What stands around them is translated to
// PromQL. Whatever the package does not know, it refuses by name.
package logql

import (
	"slices"

	"github.com/prometheus/prometheus/model/labels"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/needle"
)

// Query has exactly one of its fields set. Once parsed, any number of goroutines may use it.
type Query struct {
	Logs   *Logs
	Metric *Metric
}

// Logs selects logs, and changes their labels and their lines.
type Logs struct {
	// Selector applies to the labels of a log's stream.
	Selector []*labels.Matcher
	// LineFilters are those that see the line as it is stored. They are no stages: the reader must try them.
	LineFilters []LineFilter
	// Demands are those of the label filters. An entry that is kept meets each.
	Demands []Demand

	stages []stage
	// changesLine says that one of them may give an entry another line.
	changesLine bool
	// parsers are those that the stages have.
	parsers Parsers
	// computed names the labels that label_format has set. With computesAny, a parser has read a changed line.
	computed    []string
	computesAny bool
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

// Parsers tells how the value of a label may stand in the line: as one of JSON, as one of logfmt, or as any part.
type Parsers struct{ JSON, Logfmt, Verbatim bool }

// Needs are the parts of a log that something looks at.
type Needs struct {
	Labels                []string
	AllLabels, Line, Time bool
}

// Add makes them cover some others too.
func (n *Needs) Add(more Needs) {
	n.Labels = append(n.Labels, more.Labels...)
	n.AllLabels, n.Line, n.Time = n.AllLabels || more.AllLabels, n.Line || more.Line, n.Time || more.Time
}

// stage is a step of a pipeline.
type stage struct {
	// run may change the entry. It reports whether the entry is kept.
	run func(*Entry) bool
	Needs
	// onlyAdds says that it keeps every entry with its line and its labels. With neverFails, it adds no error either.
	onlyAdds, neverFails bool
	// mayRemove says that it may remove or replace labels. It surely removes those that drops names.
	mayRemove bool
	drops     []string
}

// IsOnlySelector reports whether nothing follows the braces.
func (l *Logs) IsOnlySelector() bool { return len(l.LineFilters)+len(l.stages) == 0 }

// Selects reports whether the selector fits a stream.
func (l *Logs) Selects(stream Labels) bool {
	return !slices.ContainsFunc(l.Selector, func(m *labels.Matcher) bool { return !m.Matches(stream.Get(m.Name)) })
}

// Needs returns what the selector and the stages look at.
func (l *Logs) Needs() (all Needs) {
	for _, m := range l.Selector {
		all.Labels = append(all.Labels, m.Name)
	}
	for i := range l.stages {
		all.Add(l.stages[i].Needs)
	}
	return all
}

// Process runs the stages, and reports whether the entry is kept.
func (l *Logs) Process(e *Entry) bool {
	for i := range l.stages {
		if !l.stages[i].run(e) {
			return false
		}
	}
	return true
}

// For leaves out the parsers that cannot matter to a reader who wants only an entry's error and some other parts.
// Every log has the given labels from the start, so no parser can set those.
// Grafana puts "| json | logfmt | drop __error__" into queries that only count by level.
func (l *Logs) For(wanted Needs, given ...string) *Logs {
	firstRemoval := slices.IndexFunc(l.stages, func(s stage) bool { return s.mayRemove })
	wanted.Labels = append(slices.Clone(wanted.Labels), ErrorLabel)
	shorter := *l
	shorter.stages = nil
	for i, s := range slices.Backward(l.stages) {
		maySet := func(name string) bool {
			if isErrorLabel(name) {
				return !s.neverFails
			}
			return !slices.Contains(given, name) || 0 <= firstRemoval && firstRemoval < i
		}
		if s.onlyAdds && !wanted.AllLabels && !slices.ContainsFunc(wanted.Labels, maySet) {
			continue
		}
		isDropped := func(name string) bool { return slices.Contains(s.drops, name) }
		wanted.Labels = slices.DeleteFunc(wanted.Labels, isDropped)
		wanted.Add(s.Needs)
		shorter.stages = append(shorter.stages, s)
	}
	slices.Reverse(shorter.stages)
	return &shorter
}
