package otlpfile

import (
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/otel-lakehouse/lakehouse/internal/telemetry/wire"
)

// Up to OTLP 0.7, which CloudWatch's metric streams still send, points and exemplars had labels in place of
// attributes. A label's value is plain text. pdata skips them, so they are made attributes first.

const labelsNumber, keyNumber, valueNumber, stringValueNumber = 1, 1, 2, 1

// labelling tells how one kind of message held its labels.
type labelling struct {
	name       string // of the labels
	attributes string // the field that has taken their place
	// number is a field that could not be unset in those days, so that senders left out its zero.
	number string
}

var labellings = map[string]*labelling{
	"NumberDataPoint":    {"labels", "attributes", "asDouble"},
	"HistogramDataPoint": {"labels", "attributes", "sum"},
	"SummaryDataPoint":   {"labels", "attributes", "sum"},
	"Exemplar":           {"filteredLabels", "filteredAttributes", "asDouble"},
}

var labelShape = func() *shape {
	key := &field{name: "key", number: keyNumber, kind: protoreflect.StringKind}
	value := &field{name: "value", number: valueNumber, kind: protoreflect.StringKind, content: true, isLabel: true}
	return &shape{
		name: "StringKeyValue", content: []string{value.name}, byName: map[string]*field{"key": key, "value": value},
		byNumber: map[protoreflect.FieldNumber]*field{keyNumber: key, valueNumber: value},
	}
}()

// addLabels gives the shape its field of labels, if it had one. In JSON, that is copied as the attributes.
func (s *shape) addLabels() {
	if s.labels = labellings[s.name]; s.labels == nil {
		return
	}
	f := &field{
		name: s.labels.attributes, number: labelsNumber, kind: protoreflect.MessageKind, list: true, shape: labelShape,
	}
	s.byNumber[labelsNumber], s.byName[fold(s.labels.name)] = f, f
}

// withoutLabels makes an attribute of each label in a protobuf message, which must fit its shape.
func withoutLabels(data []byte, s *shape) []byte {
	var labels, others []byte
	for sent := range wire.Fields(data) {
		switch f := s.byNumber[sent.Number]; {
		case f == nil || f.shape == nil:
			others = append(others, sent.Whole...)
		case f.shape == labelShape:
			labels = wire.AppendField(labels, s.byName[s.labels.attributes].number, asAttribute(sent.Content))
		default:
			others = wire.AppendField(others, sent.Number, withoutLabels(sent.Content, f.shape))
		}
	}
	if labels == nil {
		return others
	}
	// What comes later wins: an attribute over a label of its name, and a number that was sent over the zero.
	tag := protowire.AppendTag(nil, s.byName[s.labels.number].number, protowire.Fixed64Type)
	return slices.Concat(protowire.AppendFixed64(tag, 0), labels, others)
}

func asAttribute(label []byte) []byte {
	var key, text []byte
	for f := range wire.Fields(label) {
		switch f.Number {
		case keyNumber:
			key = f.Content
		case valueNumber:
			text = f.Content
		}
	}
	value := wire.AppendField(nil, stringValueNumber, text)
	return wire.AppendField(wire.AppendField(nil, keyNumber, key), valueNumber, value)
}
