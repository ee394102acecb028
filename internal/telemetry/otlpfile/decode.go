package otlpfile

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
)

// Decoder decodes one file's messages. It drops nothing in silence: what it cannot
// put in a request is either an error, or is told to LeftOut.
type Decoder struct {
	// Signal, if set, is that of protobuf messages. JSON names its own.
	Signal *request.Signal
	// Name is the file's, which may hint at the signal.
	Name string
	// LeftOut, if set, is told of the members that OTLP has no place for, once for each name.
	LeftOut func(line int, what string)

	previous     *request.Signal
	standardiser standardiser
	told         map[string]bool
}

// Decode returns a message's request, which has passed its Check. The message's LineOf places an error.
func (d *Decoder) Decode(m Message) (*request.Request, error) {
	decode := d.decodeProto
	if m.JSON {
		decode = d.decodeJSON
	}
	r, unknown, err := decode(&m)
	if found := (finding{}); errors.As(err, &found) {
		return nil, placedError{err, m.lineAt(found.offset)}
	}
	if err == nil {
		err = r.Check()
	}
	if err != nil {
		return nil, err
	}
	d.tell(m, unknown)
	return r, nil
}

// decodeJSON may mend the message's data. Its findings have offsets into what it leaves there.
func (d *Decoder) decodeJSON(m *Message) (*request.Request, []finding, error) {
	t := &d.standardiser
	err := t.standardise(m.Data)
	var syntax *jsontext.SyntacticError
	if errors.As(err, &syntax) {
		m.Data = quoteBareWords(m.Data)
		err = t.standardise(m.Data)
	}
	if errors.As(err, &syntax) {
		err = describeSyntax(m.Data, syntax)
	}
	if err != nil {
		return nil, nil, err
	}
	signal := request.Logs // An empty request has no records, so any signal will do.
	if t.signal != nil {
		signal = *t.signal
	}
	r, err := request.FromJSON(signal, t.out)
	return r, t.unknown, err
}

// trailingComma is the commonest slip of an edit by hand, and the parser's words for it mislead.
var trailingComma = regexp.MustCompile(`^,\s*[\]}]`)

func describeSyntax(data []byte, err *jsontext.SyntacticError) finding {
	offset := min(err.ByteOffset, int64(len(data)))
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return finding{offset, errCutShort.Error()}
	}
	cause := err.Err.Error()
	if trailingComma.Match(data[offset:]) {
		cause = "a comma follows the last item"
	}
	return finding{offset, fmt.Sprintf("is not valid JSON: %s, at: %s", cause, shorten(data[offset:]))}
}

func (d *Decoder) decodeProto(m *Message) (*request.Request, []finding, error) {
	data := m.Data
	signal, checked, err := d.signalOf(data)
	if err != nil {
		return nil, nil, err
	}
	if checked == nil {
		checked = &fitting{}
		if err := checked.fit(data, requestShapes[signal], maxNesting); err != nil {
			return nil, nil, fmt.Errorf("is not OTLP protobuf of %s: %w", signal, err)
		}
	}
	if checked.oldScopes {
		data = withNewScopes(data)
	}
	if checked.labels {
		data = withoutLabels(data, requestShapes[signal])
	}
	r, err := request.FromProto(signal, data)
	return r, checked.unknown, err
}

// signalOf tries each definition, since protobuf does not name its message. If that leaves a doubt,
// it goes by the message before, and then by the file's name. It returns the check that the message passed, if any.
func (d *Decoder) signalOf(data []byte) (request.Signal, *fitting, error) {
	if d.Signal != nil {
		return *d.Signal, nil, nil
	}
	var fitted, named []request.Signal
	passed := map[request.Signal]*fitting{}
	for _, signal := range request.Signals {
		if check := (&fitting{strict: true}); check.fit(data, requestShapes[signal], maxNesting) == nil {
			fitted, passed[signal] = append(fitted, signal), check
		}
		if strings.Contains(strings.ToLower(filepath.Base(d.Name)), signal.String()) {
			named = append(named, signal)
		}
	}
	switch {
	case len(fitted) == 1:
		d.previous = &fitted[0]
	case d.previous != nil:
	case len(named) == 1:
		d.previous = &named[0]
	case len(fitted) == len(request.Signals) && holdsNothing(data):
		return request.Logs, nil, nil
	default:
		return 0, nil, errors.New("is not OTLP protobuf, or its signal cannot be told; name it with --signal")
	}
	return *d.previous, passed[*d.previous], nil
}

func holdsNothing(data []byte) bool {
	r, err := request.FromProto(request.Logs, withNewScopes(data))
	return err == nil && r.Records() == 0
}
