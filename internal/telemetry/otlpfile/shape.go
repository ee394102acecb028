package otlpfile

import (
	"slices"
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
)

// shape is what OTLP defines for one kind of message, arranged for look-ups by name and by number.
type shape struct {
	name     string
	byName   map[string]*field // by the two standard spellings, and by folded ones
	byNumber map[protoreflect.FieldNumber]*field
	// choice is the folded name of its one-of, if it has one. Go's own JSON printer makes that an object.
	choice string
	// content names the fields that it exists to hold, for messages. It is empty for a record.
	content []string
	// labels is set for a point or an exemplar. See labels.go.
	labels *labelling
}

// field is one field of a shape.
type field struct {
	name     string // as OTLP JSON spells it
	number   protoreflect.FieldNumber
	kind     protoreflect.Kind
	list     bool
	optional bool
	chosen   bool // it belongs to the one-of
	content  bool // it is the value of a value or an attribute, or it leads to records
	isLabel  bool // it is a label's text, which stands for a value
	idLength int  // in bytes; zero unless it is a trace or span id
	shape    *shape
	enum     protoreflect.EnumValueDescriptors
}

// otherNames gives, for a field, what OTLP called it before 1.0, or other programs call it.
var otherNames = map[string][]string{
	"resourceSpans": {"batches"},
	"scopeSpans":    {"instrumentationLibrarySpans", "deprecatedScopeSpans"},
	"scopeLogs":     {"instrumentationLibraryLogs", "deprecatedScopeLogs"},
	"scopeMetrics":  {"instrumentationLibraryMetrics", "deprecatedScopeMetrics"},
	"scope":         {"instrumentationLibrary"},
	"logRecords":    {"logs"},
}

// oldScopesNumber is the field in which a resource held its scopes before OTLP 1.0.
const oldScopesNumber = 1000

var leadToRecords = []string{"scopeSpans", "scopeLogs", "scopeMetrics", "spans", "logRecords", "metrics", "dataPoints"}

// requestShapes holds the shape of each signal's request.
var requestShapes = func() (shapes []*shape) {
	made := map[protoreflect.FullName]*shape{}
	for _, signal := range request.Signals {
		shapes = append(shapes, shapeOf(signal.Definition(), made))
	}
	return shapes
}()

func shapeOf(definition protoreflect.MessageDescriptor, made map[protoreflect.FullName]*shape) *shape {
	if s := made[definition.FullName()]; s != nil {
		return s
	}
	s := &shape{
		name: string(definition.Name()), byName: map[string]*field{}, byNumber: map[protoreflect.FieldNumber]*field{},
	}
	made[definition.FullName()] = s
	for i := range definition.Fields().Len() {
		declared := definition.Fields().Get(i)
		if strings.HasSuffix(declared.TextName(), "_strindex") {
			continue // It points into a table that only profiles have, so no row could hold its text.
		}
		f := fieldOf(declared, made)
		s.byNumber[f.number] = f
		s.byName[f.name], s.byName[declared.TextName()], s.byName[fold(f.name)] = f, f, f
		for _, name := range otherNames[f.name] {
			s.byName[fold(name)] = f
		}
		if f.list && strings.HasPrefix(f.name, "scope") {
			s.byNumber[oldScopesNumber] = f
		}
		if f.chosen {
			s.choice = fold(string(declared.ContainingOneof().Name()))
		}
		if f.content {
			s.content = append(s.content, f.name)
		}
	}
	s.addLabels()
	return s
}

func fieldOf(declared protoreflect.FieldDescriptor, made map[protoreflect.FullName]*shape) *field {
	f := &field{
		name: declared.JSONName(), number: declared.Number(), kind: declared.Kind(), list: declared.IsList(),
		optional: declared.HasOptionalKeyword(),
		idLength: map[string]int{"traceId": 16, "spanId": 8, "parentSpanId": 8}[declared.JSONName()],
	}
	f.chosen = declared.ContainingOneof() != nil && !f.optional
	ofValue := slices.Contains([]protoreflect.Name{"KeyValue", "ArrayValue", "KeyValueList"}, declared.Parent().Name())
	f.content = f.chosen || ofValue && f.name != "key" || slices.Contains(leadToRecords, f.name)
	if declared.Message() != nil {
		f.shape = shapeOf(declared.Message(), made)
	}
	if declared.Enum() != nil {
		f.enum = declared.Enum().Values()
	}
	return f
}

// fold makes traceId, trace_id and TraceID one name.
func fold(name string) string { return strings.ToLower(strings.ReplaceAll(name, "_", "")) }

// named returns nil if the shape has no such field.
func (s *shape) named(name []byte) *field {
	if f := s.byName[string(name)]; f != nil {
		return f
	}
	return s.byName[fold(string(name))]
}
