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

	// origins replaces the search through Labels once there are many.
	origins map[string]Origin
}

// The labels that tell why a stage failed.
const (
	ErrorLabel   = "__error__"
	detailsLabel = "__error_details__"
)

// Reset makes it a log of a stream, with no other labels yet.
func (e *Entry) Reset(line string, stream Labels) {
	e.Line, e.Labels, e.origins = line, append(e.Labels[:0], stream...), nil
}

// Add gives the entry a label, unless its value is empty. The first of one name and origin wins.
// If a label of another origin has the name, the new one gets the suffix _extracted.
func (e *Entry) Add(origin Origin, name, value string) {
	if name == "" || value == "" {
		return
	}
	owner, isTaken := e.originOf(name)
	if isTaken && owner != origin {
		name += "_extracted"
		_, isTaken = e.originOf(name)
	}
	if isTaken {
		return
	}
	e.Labels = append(e.Labels, Label{name, value, origin})
	if e.origins != nil {
		e.origins[name] = origin
	}
}

func (e *Entry) originOf(name string) (_ Origin, isTaken bool) {
	const many = 64
	if len(e.Labels) < many && e.origins == nil {
		for i := range e.Labels {
			if e.Labels[i].Name == name {
				return e.Labels[i].Origin, true
			}
		}
		return 0, false
	}
	if e.origins == nil {
		e.origins = make(map[string]Origin, 2*len(e.Labels))
		for _, l := range e.Labels {
			e.origins[l.Name] = l.Origin
		}
	}
	origin, isTaken := e.origins[name]
	return origin, isTaken
}

// fail notes the first error. The entry goes on, so that a later stage can test or drop that label.
func (e *Entry) fail(kind, details string) {
	if e.Labels.Get(ErrorLabel) == "" {
		e.Add(Parsed, ErrorLabel, kind)
		e.Add(Parsed, detailsLabel, details)
	}
}
