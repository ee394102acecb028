package logql

// Origin is where a label comes from.
type Origin uint8

// The origins.
const (
	Stream Origin = iota
	Metadata
	Parsed
)

// Label is a name with a value that is not empty.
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

// Entry is a log on its way through the stages.
type Entry struct {
	Line   string
	Labels Labels

	// byName replaces the search through Labels once there are many.
	byName map[string]Label
}

// The labels that tell why a stage failed.
const (
	ErrorLabel   = "__error__"
	DetailsLabel = "__error_details__"
)

// Reset makes it a log of a stream, with no other labels yet.
func (e *Entry) Reset(line string, stream Labels) {
	e.Line, e.Labels, e.byName = line, append(e.Labels[:0], stream...), nil
}

// TakenSuffix ends the name of a label whose own name another has taken.
const TakenSuffix = "_extracted"

// mostNamesakes is how many values of one name are kept. It bounds the work for a line that repeats a key.
const mostNamesakes = 8

// Add gives the entry a label, unless its value is empty or the same origin has given it already.
// For as long as its name is taken, that gets the TakenSuffix.
func (e *Entry) Add(origin Origin, name, value string) {
	if name == "" || value == "" {
		return
	}
	for range mostNamesakes {
		added := Label{name, value, origin}
		namesake, isTaken := e.find(name)
		if namesake == added {
			return
		}
		if !isTaken {
			e.Labels = append(e.Labels, added)
			if e.byName != nil {
				e.byName[name] = added
			}
			return
		}
		name += TakenSuffix
	}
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
		e.Add(Parsed, ErrorLabel, kind)
		e.Add(Parsed, DetailsLabel, details)
	}
}
