package logql

import (
	"slices"
	"strings"
	"time"
)

// LabelName turns a key into a label's name: each other character than an ASCII letter or digit becomes "_".
func LabelName(key string) string {
	name := strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' {
			return r
		}
		return '_'
	}, key)
	if name != "" && name[0] <= '9' {
		return "_" + name
	}
	return name
}

// Origin is where a label comes from.
type Origin uint8

// The origins.
const (
	Stream Origin = iota
	Metadata
	Parsed
)

// Label is a name with a value. Only logfmt --keep-empty gives one whose value is empty.
type Label struct {
	Name, Value string
	Origin      Origin
}

// Labels has no name twice.
type Labels []Label

// Get returns a label's value, or "".
func (ls Labels) Get(name string) string {
	for i := range ls {
		if ls[i].Name == name {
			return ls[i].Value
		}
	}
	return ""
}

// Entry is a log on its way through the stages. One that is used for log after log allocates little.
type Entry struct {
	Line   string
	Labels Labels
	// Time must be set if the stages need it.
	Time time.Time
	// Value is what unwrap has read.
	Value float64

	// isErrorWanted says that a filter on the error has let it pass.
	isErrorWanted bool
	reader        *jsonReader
	formatter     *formatter
	// byName replaces the search through Labels once there are many.
	byName map[string]Label
}

// The labels that tell why a stage failed.
const (
	ErrorLabel   = "__error__"
	DetailsLabel = "__error_details__"
)

func isErrorLabel(name string) bool { return name == ErrorLabel || name == DetailsLabel }

// Fault returns the kind of the entry's error, unless the query has picked the entry by that. Otherwise it returns "".
func (e *Entry) Fault() string {
	if e.isErrorWanted {
		return ""
	}
	return e.Labels.Get(ErrorLabel)
}

// Reset makes it a log of a stream, with no other labels yet.
func (e *Entry) Reset(line string, stream Labels) {
	e.Line, e.Labels, e.byName = line, append(e.Labels[:0], stream...), nil
	if e.isErrorWanted = false; e.formatter != nil {
		e.formatter.isStarted = false
	}
}

// TakenSuffix ends the name of a label whose own name another has taken.
const TakenSuffix = "_extracted"

// mostNamesakes is how many values of one name are kept. It bounds the work for a line that repeats a key.
const mostNamesakes = 8

// Add gives the entry a label, unless its value is empty or the same origin has given it already.
// For as long as its name is taken, that gets the TakenSuffix.
func (e *Entry) Add(origin Origin, name, value string) {
	if name != "" && value != "" {
		e.add(Label{name, value, origin})
	}
}

func (e *Entry) add(added Label) {
	for range mostNamesakes {
		namesake, isTaken := e.find(added.Name)
		if namesake == added {
			return
		}
		if !isTaken {
			e.Labels = append(e.Labels, added)
			if e.byName != nil {
				e.byName[added.Name] = added
			}
			return
		}
		added.Name += TakenSuffix
	}
}

func (e *Entry) addParsed(name, value string) { e.Add(Parsed, parsedName(name), value) }

// parsedName keeps a line from passing for one on which a stage has failed.
func parsedName(name string) string {
	if isErrorLabel(name) {
		return name + TakenSuffix
	}
	return name
}

func (e *Entry) remove(isRemoved func(Label) bool) {
	e.Labels, e.byName = slices.DeleteFunc(e.Labels, isRemoved), nil
}

func (e *Entry) find(name string) (_ Label, isFound bool) {
	const many = 64
	if len(e.Labels) < many && e.byName == nil {
		for i := range e.Labels {
			if e.Labels[i].Name == name {
				return e.Labels[i], true
			}
		}
		return Label{}, false
	}
	if e.byName == nil {
		e.byName = make(map[string]Label, 2*len(e.Labels))
		for _, l := range e.Labels {
			e.byName[l.Name] = l
		}
	}
	l, isFound := e.byName[name]
	return l, isFound
}

// fail notes the first error. The entry goes on, so that a later stage can test or drop that label.
func (e *Entry) fail(kind, details string) {
	if e.Labels.Get(ErrorLabel) == "" {
		e.isErrorWanted = false
		e.Add(Parsed, ErrorLabel, kind)
		e.Add(Parsed, DetailsLabel, details)
	}
}
