package otlpfile

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
)

// standardiser copies a JSON message into the standard spelling of OTLP, for pdata to decode.
//
// By itself, pdata's decoder skips what it does not know, and words its errors for programmers. So this one pass
// checks the syntax, and each member against OTLP's definitions. It respells what has one plain meaning, lists the
// members that OTLP has no place for, and refuses the rest. It builds no values.
type standardiser struct {
	in     jsontext.Decoder
	out    []byte
	isOTLP bool
	signal *request.Signal // nil until a resource is found
	// bare lists the signals whose scopes lie in the message itself, which is then a resource.
	bare []request.Signal
	// unknown lists the members that hold something and are not copied.
	unknown findings
	// copied holds the members of the objects that are being copied, from the outermost in.
	copied []member
}

// lenient lets repeated names through, since only some of them lose anything, and text that is not UTF-8.
var lenient = []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}

// member is a field that has been copied to out[start:end].
type member struct {
	*field
	start, end int
}

func (s *standardiser) finding(format string, arguments ...any) finding {
	return finding{s.in.InputOffset(), fmt.Sprintf(format, arguments...)}
}

// standardise leaves a message's request in out. The message may wrap it, or several of one signal, in other objects.
// Or it may be a single resource.
func (s *standardiser) standardise(data []byte) error {
	s.reset(data)
	err := s.search("")
	if err == nil && !s.isOTLP && len(s.bare) > 0 {
		err = s.bareResource(data)
	}
	if err != nil {
		return err
	}
	s.out = append(s.out, '}')
	if len(bytes.TrimSpace(s.in.UnreadBuffer())) > 0 {
		return s.finding("is not valid JSON: more follows the end of the object")
	}
	if !s.isOTLP && len(bytes.Trim(data, "{} \t\r\n")) > 0 {
		return errors.New("is not OTLP JSON: it has no resourceLogs, resourceMetrics or resourceSpans")
	}
	return nil
}

func (s *standardiser) reset(data []byte) {
	s.in.Reset(bytes.NewBuffer(data), lenient...)
	s.out, s.copied = append(s.out[:0], '{'), s.copied[:0]
	s.isOTLP, s.signal, s.bare, s.unknown = false, nil, nil, nil
}

func (s *standardiser) hasMore() bool {
	next := s.in.PeekKind()
	return next != '}' && next != ']' // After an error, the next read reports it.
}

// end reads the bracket that closes an object or a list, unless its content has failed.
func (s *standardiser) end(err error) error {
	if err == nil {
		_, err = s.in.ReadToken()
	}
	return err
}

// name reads a member's name, which is valid until the next read.
func (s *standardiser) name() ([]byte, error) {
	quoted, err := s.in.ReadValue()
	if err != nil {
		return nil, err
	}
	return unquote(quoted), nil
}

func (s *standardiser) separate() {
	if last := s.out[len(s.out)-1]; last != '{' && last != '[' {
		s.out = append(s.out, ',')
	}
}

func (s *standardiser) writeName(f *field) {
	s.separate()
	s.out = append(append(append(s.out, '"'), f.name...), `":`...)
}

// begin reads the bracket that opens a field's object or list.
func (s *standardiser) begin(bracket jsontext.Kind, f *field, wanted string) error {
	if s.in.PeekKind() != bracket {
		value, err := s.in.ReadValue()
		if err != nil {
			return err
		}
		return s.misfit(f, value, wanted)
	}
	if s.in.StackDepth() > 2*maxNesting { // A protobuf message is an object, and perhaps a list around it.
		return request.ErrTooDeep
	}
	_, err := s.in.ReadToken()
	return err
}

const aList = "a list"

func (s *standardiser) misfit(f *field, value jsontext.Value, wanted string) error {
	start := s.in.InputOffset() - int64(len(value))
	name := f.name
	if f.list && wanted != aList {
		name = "each item of " + name
	}
	return finding{start, fmt.Sprintf("%s must be %s, but is %s", name, wanted, shorten(value))}
}

func (s *standardiser) list(f *field) error {
	err := s.begin('[', f, aList)
	s.out = append(s.out, '[')
	for err == nil && s.hasMore() {
		if f.shape != nil && s.in.PeekKind() == 'n' && f.shape.name != "AnyValue" {
			err = s.in.SkipValue()
			continue
		}
		s.separate()
		err = s.value(f)
	}
	s.out = append(s.out, ']')
	return s.end(err)
}

func (s *standardiser) value(f *field) error {
	if f.shape != nil {
		return s.object(f)
	}
	value, err := s.in.ReadValue()
	if err != nil {
		return err
	}
	if f.isLabel {
		s.out = append(s.out, `{"stringValue":`...)
		defer func() { s.out = append(s.out, '}') }()
	}
	var wanted string
	if s.out, wanted = appendScalar(s.out, f, value); wanted != "" {
		return s.misfit(f, value, wanted)
	}
	return nil
}

// object is what has been seen of one JSON object.
type object struct {
	*shape
	first        int // its first member in standardiser.copied
	hasContent   bool
	firstUnknown *finding // its first member that OTLP does not have
	nullChoice   []*field // the members of its one-of that are null
}

func (s *standardiser) object(f *field) error {
	if s.in.PeekKind() == 'n' { // It is an empty value in an array.
		s.out = append(s.out, "{}"...)
		return s.in.SkipValue()
	}
	if err := s.begin('{', f, "an object"); err != nil {
		return err
	}
	s.out = append(s.out, '{')
	o := object{shape: f.shape, first: len(s.copied)}
	if err := s.members(&o); err != nil {
		return err
	}
	s.copied = s.copied[:o.first]
	switch {
	case o.hasContent:
	case o.firstUnknown != nil && len(o.content) > 0:
		// The unknown member is then likely to be the value, or the records.
		return finding{o.firstUnknown.offset, o.firstUnknown.text + "; it should hold " + oneOf(o.content)}
	case len(o.nullChoice) == 1 && o.nullChoice[0].kind == protoreflect.DoubleKind:
		s.writeName(o.nullChoice[0])
		s.out = append(s.out, notANumber...)
	}
	s.out = append(s.out, '}')
	return nil
}

// members copies the rest of an object whose opening bracket has been read.
func (s *standardiser) members(o *object) (err error) {
	for err == nil && s.hasMore() {
		var name []byte
		if name, err = s.name(); err != nil {
			break
		}
		if f := o.named(name); f != nil {
			err = s.member(o, f)
		} else {
			err = s.unknownMember(o, string(name))
		}
	}
	return s.end(err)
}

func (s *standardiser) member(o *object, f *field) (err error) {
	// Null stands for a field that is not set. But JavaScript also writes it for NaN, where a number cannot be unset.
	if s.in.PeekKind() == 'n' && (f.kind != protoreflect.DoubleKind || f.list || f.optional || f.chosen) {
		if f.chosen {
			o.nullChoice = append(o.nullChoice, f)
		}
		return s.in.SkipValue()
	}
	before := len(s.out)
	s.writeName(f)
	start := len(s.out)
	if f.list {
		err = s.list(f)
	} else {
		err = s.value(f)
	}
	if err != nil {
		return err
	}
	o.hasContent = o.hasContent || f.content && string(s.out[start:]) != "[]"
	for _, earlier := range s.copied[o.first:] {
		switch {
		case earlier.field != f && (!earlier.chosen || !f.chosen):
		case earlier.field != f:
			return s.finding("%s has both %s and %s, but may have only one", o.name, earlier.name, f.name)
		case bytes.Equal(s.out[earlier.start:earlier.end], s.out[start:]):
			s.out = s.out[:before] // Some senders gave their scopes under the old name as well as the new.
			return nil
		case f.list:
			return nil // pdata joins the lists.
		default:
			return s.finding("%s has %s twice, with different values", o.name, f.name)
		}
	}
	s.copied = append(s.copied, member{f, start, len(s.out)})
	return nil
}

// unknownMember takes a member that names no field.
func (s *standardiser) unknownMember(o *object, name string) error {
	if o.choice != "" && fold(name) == o.choice && s.in.PeekKind() == '{' {
		if err := s.begin('{', nil, ""); err != nil {
			return err
		}
		return s.members(o)
	}
	found := s.finding("OTLP has no member %q in %s", shorten([]byte(name)), o.name)
	value, err := s.in.ReadValue()
	if err != nil || isEmpty(value) {
		return err
	}
	s.unknown.add(found)
	if o.firstUnknown == nil {
		o.firstUnknown = &found
	}
	return nil
}

func isEmpty(value jsontext.Value) bool {
	if kind := value.Kind(); kind == '{' || kind == '[' {
		return len(bytes.TrimSpace(value[1:len(value)-1])) == 0
	}
	return string(value) == "null" || string(value) == `""`
}
