package otlpfile

import (
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
)

// Decoder decodes one file's messages.
type Decoder struct {
	// Signal, if set, is that of protobuf messages. JSON names its own.
	Signal *request.Signal
	// Name is the file's, which may hint at the signal.
	Name string

	previous *request.Signal
}

var rootKey = regexp.MustCompile(`"(resource(?:_logs|Logs|_metrics|Metrics|_spans|Spans))"`)

// Decode returns a message's request, which has passed its Check.
func (d *Decoder) Decode(m Message) (r *request.Request, err error) {
	if m.JSON {
		r, err = decodeJSON(m.Data)
	} else {
		r, err = d.decodeProto(m.Data)
	}
	if err != nil {
		return nil, err
	}
	return r, r.Check()
}

func decodeJSON(data []byte) (*request.Request, error) {
	// pdata's reader lets some broken JSON pass.
	if !json.Valid(data) {
		return nil, fmt.Errorf("is not valid JSON: %w", json.Unmarshal(data, &struct{}{}))
	}
	if strings.Trim(string(data[:min(len(data), 64)]), "{} \t\n") == "" {
		return request.FromJSON(request.Logs, data) // An empty request has no records, so any signal will do.
	}
	key := rootKey.FindSubmatch(data)
	for _, signal := range request.Signals {
		root := signal.Definition().Fields().ByNumber(1)
		if key != nil && (string(key[1]) == root.JSONName() || string(key[1]) == root.TextName()) {
			return request.FromJSON(signal, data)
		}
	}
	return nil, errors.New("is not OTLP JSON: it has no resourceLogs, resourceMetrics or resourceSpans")
}

func (d *Decoder) decodeProto(data []byte) (*request.Request, error) {
	signal, err := d.signalOf(data)
	if err != nil {
		return nil, err
	}
	if err := fit(data, signal.Definition(), maxNesting, false); err != nil {
		return nil, fmt.Errorf("is not OTLP protobuf of %s: %w", signal, err)
	}
	return request.FromProto(signal, data)
}

// signalOf tries each definition, since protobuf does not name its message. If that leaves a doubt,
// it goes by the message before, and then by the file's name.
func (d *Decoder) signalOf(data []byte) (request.Signal, error) {
	if d.Signal != nil {
		return *d.Signal, nil
	}
	var fitting, named []request.Signal
	for _, signal := range request.Signals {
		if fit(data, signal.Definition(), maxNesting, true) == nil {
			fitting = append(fitting, signal)
		}
		if strings.Contains(strings.ToLower(filepath.Base(d.Name)), signal.String()) {
			named = append(named, signal)
		}
	}
	switch {
	case len(fitting) == 1:
		d.previous = &fitting[0]
	case d.previous != nil:
	case len(named) == 1:
		d.previous = &named[0]
	case len(fitting) == len(request.Signals) && holdsNothing(data):
		return request.Logs, nil
	default:
		return 0, errors.New("is not OTLP protobuf, or its signal cannot be told; name it with --signal")
	}
	return *d.previous, nil
}

func holdsNothing(data []byte) bool {
	r, err := request.FromProto(request.Logs, data)
	return err == nil && r.Records() == 0
}

// maxNesting counts protobuf messages; each level of a map takes three. It stops a
// crafted message long before pdata's decoder would run out of stack.
const maxNesting = 3*request.MaxDepth + 20

// fit checks a message's wire types against a definition. Unless strict, unknown fields pass.
func fit(data []byte, definition protoreflect.MessageDescriptor, depth int, strict bool) error {
	if depth == 0 {
		return request.ErrTooDeep
	}
	for len(data) > 0 {
		number, wire, tag := protowire.ConsumeTag(data)
		if tag < 0 || wire == protowire.StartGroupType {
			return errors.New("a field's tag is broken")
		}
		length := protowire.ConsumeFieldValue(number, wire, data[tag:])
		if length < 0 {
			return protowire.ParseError(length)
		}
		value := data[tag : tag+length]
		data = data[tag+length:]
		field := definition.Fields().ByNumber(number)
		switch {
		case field == nil && !strict:
		case field == nil, wire != WireType(field.Kind()) && (!field.IsList() || wire != protowire.BytesType):
			return fmt.Errorf("field %d does not fit %s", number, definition.Name())
		case field.Kind() == protoreflect.MessageKind:
			inner, _ := protowire.ConsumeBytes(value)
			if err := fit(inner, field.Message(), depth-1, strict); err != nil {
				return err
			}
		case strict && field.Name() == "trace_id" && length != 1 && length != 1+16,
			strict && field.Name() == "span_id" && length != 1 && length != 1+8:
			return fmt.Errorf("%s has the wrong length", field.Name())
		}
	}
	return nil
}

// WireType returns how a field of a kind is encoded, unless it is packed.
func WireType(kind protoreflect.Kind) protowire.Type {
	switch kind {
	case protoreflect.MessageKind, protoreflect.StringKind, protoreflect.BytesKind:
		return protowire.BytesType
	case protoreflect.Fixed64Kind, protoreflect.Sfixed64Kind, protoreflect.DoubleKind:
		return protowire.Fixed64Type
	case protoreflect.Fixed32Kind, protoreflect.Sfixed32Kind, protoreflect.FloatKind:
		return protowire.Fixed32Type
	}
	return protowire.VarintType
}
