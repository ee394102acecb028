package otlpfile

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
)

// tidier copies a JSON message into the standard spelling of OTLP, for pdata to decode.
//
// By itself, pdata's decoder skips what it does not know, and words its errors for programmers. So this one pass
// checks the syntax, and each member against OTLP's definitions. It respells what has one plain meaning, lists the
// members that OTLP has no place for, and refuses the rest. It builds no values.
type tidier struct {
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

func (t *tidier) finding(format string, arguments ...any) finding {
	return finding{t.in.InputOffset(), fmt.Sprintf(format, arguments...)}
}

// tidy leaves a message's request in out. The message may wrap it, or several of one signal, in other objects.
// Or it may be a single resource.
func (t *tidier) tidy(data []byte) error {
	t.reset(data)
	err := t.search("")
	if err == nil && !t.isOTLP && len(t.bare) > 0 {
		err = t.bareResource(data)
	}
	if err != nil {
		return err
	}
	t.out = append(t.out, '}')
	if len(bytes.TrimSpace(t.in.UnreadBuffer())) > 0 {
		return t.finding("is not valid JSON: more follows the end of the object")
	}
	if !t.isOTLP && len(bytes.Trim(data, "{} \t\r\n")) > 0 {
		return errors.New("is not OTLP JSON: it has no resourceLogs, resourceMetrics or resourceSpans")
	}
	return nil
}

func (t *tidier) reset(data []byte) {
	t.in.Reset(bytes.NewBuffer(data), lenient...)
	t.out, t.copied = append(t.out[:0], '{'), t.copied[:0]
	t.isOTLP, t.signal, t.bare, t.unknown = false, nil, nil, nil
}

func (t *tidier) hasMore() bool {
	next := t.in.PeekKind()
	return next != '}' && next != ']' // After an error, the next read reports it.
}

// end reads the bracket that closes an object or a list, unless its content has failed.
func (t *tidier) end(err error) error {
	if err == nil {
		_, err = t.in.ReadToken()
	}
	return err
}

// name reads a member's name, which is valid until the next read.
func (t *tidier) name() ([]byte, error) {
	quoted, err := t.in.ReadValue()
	if err != nil {
		return nil, err
	}
	return unquote(quoted), nil
}

func (t *tidier) separate() {
	if last := t.out[len(t.out)-1]; last != '{' && last != '[' {
		t.out = append(t.out, ',')
	}
}

func (t *tidier) writeName(f *field) {
	t.separate()
	t.out = append(append(append(t.out, '"'), f.name...), `":`...)
}

// begin reads the bracket that opens a field's object or list.
func (t *tidier) begin(bracket jsontext.Kind, f *field, wanted string) error {
	if t.in.PeekKind() != bracket {
		value, err := t.in.ReadValue()
		if err != nil {
			return err
		}
		return t.misfit(f, value, wanted)
	}
	if t.in.StackDepth() > 2*maxNesting { // A protobuf message is an object, and perhaps a list around it.
		return request.ErrTooDeep
	}
	_, err := t.in.ReadToken()
	return err
}

const aList = "a list"

func (t *tidier) misfit(f *field, value jsontext.Value, wanted string) error {
	start := t.in.InputOffset() - int64(len(value))
	name := f.name
	if f.list && wanted != aList {
		name = "each item of " + name
	}
	return finding{start, fmt.Sprintf("%s must be %s, but is %s", name, wanted, shorten(value))}
}

func (t *tidier) list(f *field) error {
	err := t.begin('[', f, aList)
	t.out = append(t.out, '[')
	for err == nil && t.hasMore() {
		if f.shape != nil && t.in.PeekKind() == 'n' && f.shape.name != "AnyValue" {
			err = t.in.SkipValue()
			continue
		}
		t.separate()
		err = t.value(f)
	}
	t.out = append(t.out, ']')
	return t.end(err)
}

func (t *tidier) value(f *field) error {
	if f.shape != nil {
		return t.object(f)
	}
	value, err := t.in.ReadValue()
	if err != nil {
		return err
	}
	if f.isLabel {
		t.out = append(t.out, `{"stringValue":`...)
		defer func() { t.out = append(t.out, '}') }()
	}
	var wanted string
	if t.out, wanted = appendScalar(t.out, f, value); wanted != "" {
		return t.misfit(f, value, wanted)
	}
	return nil
}

// object is what has been seen of one JSON object.
type object struct {
	*shape
	first        int // its first member in tidier.copied
	hasContent   bool
	firstUnknown *finding // its first member that OTLP does not have
	nullChoice   []*field // the members of its one-of that are null
}

func (t *tidier) object(f *field) error {
	if t.in.PeekKind() == 'n' { // It is an empty value in an array.
		t.out = append(t.out, "{}"...)
		return t.in.SkipValue()
	}
	if err := t.begin('{', f, "an object"); err != nil {
		return err
	}
	t.out = append(t.out, '{')
	o := object{shape: f.shape, first: len(t.copied)}
	if err := t.members(&o); err != nil {
		return err
	}
	t.copied = t.copied[:o.first]
	switch {
	case o.hasContent:
	case o.firstUnknown != nil && len(o.content) > 0:
		// The unknown member is then likely to be the value, or the records.
		return finding{o.firstUnknown.offset, o.firstUnknown.text + "; it should hold " + oneOf(o.content)}
	case len(o.nullChoice) == 1 && o.nullChoice[0].kind == protoreflect.DoubleKind:
		t.writeName(o.nullChoice[0])
		t.out = append(t.out, notANumber...)
	}
	t.out = append(t.out, '}')
	return nil
}

// members copies the rest of an object whose opening bracket has been read.
func (t *tidier) members(o *object) (err error) {
	for err == nil && t.hasMore() {
		var name []byte
		if name, err = t.name(); err != nil {
			break
		}
		if f := o.named(name); f != nil {
			err = t.member(o, f)
		} else {
			err = t.unknownMember(o, string(name))
		}
	}
	return t.end(err)
}

func (t *tidier) member(o *object, f *field) (err error) {
	// Null stands for a field that is not set. But JavaScript also writes it for NaN, where a number cannot be unset.
	if t.in.PeekKind() == 'n' && (f.kind != protoreflect.DoubleKind || f.list || f.optional || f.chosen) {
		if f.chosen {
			o.nullChoice = append(o.nullChoice, f)
		}
		return t.in.SkipValue()
	}
	before := len(t.out)
	t.writeName(f)
	start := len(t.out)
	if f.list {
		err = t.list(f)
	} else {
		err = t.value(f)
	}
	if err != nil {
		return err
	}
	o.hasContent = o.hasContent || f.content && string(t.out[start:]) != "[]"
	for _, earlier := range t.copied[o.first:] {
		switch {
		case earlier.field != f && (!earlier.chosen || !f.chosen):
		case earlier.field != f:
			return t.finding("%s has both %s and %s, but may have only one", o.name, earlier.name, f.name)
		case bytes.Equal(t.out[earlier.start:earlier.end], t.out[start:]):
			t.out = t.out[:before] // Some senders gave their scopes under the old name as well as the new.
			return nil
		case f.list:
			return nil // pdata joins the lists.
		default:
			return t.finding("%s has %s twice, with different values", o.name, f.name)
		}
	}
	t.copied = append(t.copied, member{f, start, len(t.out)})
	return nil
}

// unknownMember takes a member that names no field.
func (t *tidier) unknownMember(o *object, name string) error {
	if o.choice != "" && fold(name) == o.choice && t.in.PeekKind() == '{' {
		if err := t.begin('{', nil, ""); err != nil {
			return err
		}
		return t.members(o)
	}
	found := t.finding("OTLP has no member %q in %s", shorten([]byte(name)), o.name)
	value, err := t.in.ReadValue()
	if err != nil || isEmpty(value) {
		return err
	}
	t.unknown.add(found)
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
