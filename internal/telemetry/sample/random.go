// Package sample makes seeded telemetry for tests and benchmarks: realistic, or
// as odd as the OTLP definitions allow.
package sample

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/otel-lakehouse/lakehouse/internal/telemetry/otlpfile"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
)

type (
	message = protoreflect.MessageDescriptor
	field   = protoreflect.FieldDescriptor
)

// encloses reports whether a field lies on the way from a request to its records.
func encloses(f field) bool {
	name := string(f.Name())
	return f.ContainingOneof() != nil && f.ContainingOneof().Name() == "data" ||
		strings.HasPrefix(name, "resource_") || strings.HasPrefix(name, "scope_") ||
		slices.Contains([]string{"log_records", "spans", "metrics", "data_points"}, name)
}

// Profiles index their strings in a table that the other signals do not have.
func onlyForProfiles(f field) bool { return strings.HasSuffix(string(f.Name()), "_strindex") }

func fieldsOf(m message) (fields []field) {
	for i := range m.Fields().Len() {
		if f := m.Fields().Get(i); !onlyForProfiles(f) {
			fields = append(fields, f)
		}
	}
	return fields
}

func appendBytes(b []byte, f field, data []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(b, f.Number(), protowire.BytesType), data)
}

func mustDecode(signal request.Signal, data []byte) *request.Request {
	r, err := request.FromProto(signal, data)
	if err != nil {
		panic(err)
	}
	r.Envelope = request.NewEnvelope()
	return r
}

// Random returns a request in which any field may be set. Oddness, from 0 to 1, is how
// often a value is an awkward one: invalid text, NaN, a huge number, a dropped count,
// or arrays and maps nested as deep as request.MaxDepth.
func Random(rng *rand.Rand, signal request.Signal, oddness float64) *request.Request {
	return mustDecode(signal, chance{Rand: rng, oddness: oddness}.message(signal.Definition(), 0))
}

type chance struct {
	*rand.Rand
	oddness     float64
	insideValue bool // a deep value here would pass the limit
}

func pick[T any](rng *rand.Rand, choices ...T) T { return choices[rng.IntN(len(choices))] }

func (c chance) odd() bool { return c.Float64() < c.oddness }

func (c chance) message(m message, depth int) (b []byte) {
	c.insideValue = c.insideValue || m.Name() == "AnyValue"
	chosen := map[protoreflect.Name]field{}
	for _, f := range fieldsOf(m) {
		count := c.IntN(2)
		if oneof := f.ContainingOneof(); oneof != nil && !oneof.IsSynthetic() {
			if chosen[oneof.Name()] == nil {
				chosen[oneof.Name()] = oneof.Fields().Get(c.IntN(oneof.Fields().Len()))
			}
			count = 0
			if chosen[oneof.Name()] == f {
				count = 1
			}
		} else if f.IsList() {
			count = c.IntN(4)
		} else if f.Name() == "key" || f.Name() == "value" {
			count = 1
		}
		rare := strings.HasPrefix(string(f.Name()), "dropped_") || f.Name() == "entity_refs"
		if rare && !c.odd() || depth > 12 {
			count = 0
		}
		for range count {
			switch {
			case f.Kind() != protoreflect.MessageKind:
				b = c.scalar(b, f)
			case f.Message().Name() == "AnyValue" && !c.insideValue && c.odd() && c.IntN(8) == 0:
				b = appendBytes(b, f, c.deepValue(f.Message()))
			default:
				b = appendBytes(b, f, c.message(f.Message(), depth+1))
			}
		}
	}
	return b
}

// deepValue returns a scalar inside many arrays, many maps, or a mixture.
func (c chance) deepValue(value message) []byte {
	named := func(m message, name protoreflect.Name) field { return m.Fields().ByName(name) }
	array, object := named(value, "array_value"), named(value, "kvlist_value")
	item, member := named(array.Message(), "values"), named(object.Message(), "values")

	leaf := pick[protoreflect.Name](c.Rand, "string_value", "bool_value", "int_value", "double_value", "bytes_value")
	b := c.scalar(nil, named(value, leaf))
	shareOfArrays := pick(c.Rand, 0, 0.5, 1)
	for range pick(c.Rand, request.MaxDepth, 1+c.IntN(request.MaxDepth)) {
		if c.Float64() < shareOfArrays {
			b = appendBytes(nil, array, appendBytes(nil, item, b))
			continue
		}
		pair := appendBytes(nil, named(member.Message(), "key"), []byte("k"))
		pair = appendBytes(pair, named(member.Message(), "value"), b)
		b = appendBytes(nil, object, appendBytes(nil, member, pair))
	}
	return b
}

func (c chance) scalar(b []byte, f field) []byte {
	switch f.Kind() {
	case protoreflect.StringKind:
		text := pick(c.Rand, "", "a", "b", "service.name", "3", "NaN", `{"x":1}`,
			"q\"\\\t\x00\n;é日🙂\uFFFD", fmt.Sprint("k", c.IntN(20)))
		if c.odd() {
			text = pick(c.Rand, "\xff", "\xc0", "a\xff\xfeb",
				strings.Repeat("\U0010ffff", 40), strings.Repeat("z", 3000))
		}
		return appendBytes(b, f, []byte(text))
	case protoreflect.BytesKind:
		data := make([]byte, idLength(f, c.IntN(4)))
		for i := 0; i < len(data) && c.IntN(8) > 0; i++ {
			data[i] = byte(c.Uint32())
		}
		return appendBytes(b, f, data)
	case protoreflect.DoubleKind:
		value := pick(c.Rand, 0, 3, -0.1, 1e-9, 1e21, math.Copysign(0, -1), c.NormFloat64())
		if c.odd() {
			staleMark := math.Float64frombits(0x7ff0000000000002)
			value = pick(c.Rand, math.NaN(), staleMark, math.Inf(1), math.Inf(-1), math.MaxFloat64, 5e-324)
		}
		return appendNumber(b, f, math.Float64bits(value))
	}
	value := pick(c.Rand, 0, 1, 2, c.Uint64N(30))
	if strings.HasSuffix(string(f.Name()), "_nano") && value > 0 {
		value = 1_767_268_800e9 + c.Uint64N(3*86400e9)
	}
	if c.odd() {
		value = pick(c.Rand, math.MaxUint64, 1<<63, math.MaxInt64, 1<<53+1, c.Uint64())
	}
	return appendNumber(b, f, value)
}

func idLength(f field, otherwise int) int {
	if f.Name() == "trace_id" {
		return 16
	}
	if strings.HasSuffix(string(f.Name()), "span_id") {
		return 8
	}
	return otherwise
}

func appendNumber(b []byte, f field, value uint64) []byte {
	wire := otlpfile.WireType(f.Kind())
	b = protowire.AppendTag(b, f.Number(), wire)
	switch wire {
	case protowire.Fixed64Type:
		return protowire.AppendFixed64(b, value)
	case protowire.Fixed32Type:
		return protowire.AppendFixed32(b, uint32(value))
	}
	return protowire.AppendVarint(b, value)
}

// EachField returns, for every field in a signal's definitions, a request of one
// record in which only that field is set. The key is the path to the field.
func EachField(signal request.Signal) map[string]*request.Request {
	requests := map[string]*request.Request{}
	var visit func(m message, path []field, name string)
	visit = func(m message, path []field, name string) {
		for _, f := range fieldsOf(m) {
			longer := append(slices.Clip(path), f)
			switch {
			case f.Kind() != protoreflect.MessageKind:
				requests[name+string(f.Name())] = mustDecode(signal, only(signal.Definition(), longer))
			case !slices.Contains(path, f):
				visit(f.Message(), longer, name+string(f.Name())+".")
			}
		}
	}
	visit(signal.Definition(), nil, "")
	return requests
}

func only(m message, path []field) (b []byte) {
	toRecord := slices.IndexFunc(fieldsOf(m), encloses)
	if toRecord >= 0 && (len(path) == 0 || !encloses(path[0])) {
		b = appendBytes(b, fieldsOf(m)[toRecord], only(fieldsOf(m)[toRecord].Message(), nil))
	}
	if len(path) == 0 {
		return b
	}
	f := path[0]
	switch f.Kind() {
	case protoreflect.MessageKind:
		return appendBytes(b, f, only(f.Message(), path[1:]))
	case protoreflect.StringKind, protoreflect.BytesKind:
		return appendBytes(b, f, []byte(strings.Repeat("x", idLength(f, 3))))
	case protoreflect.DoubleKind:
		return appendNumber(b, f, math.Float64bits(2))
	default:
		return appendNumber(b, f, 1)
	}
}

// Records prints each record with all that encloses it, in a form and order that ignore
// what OTLP gives no meaning: the grouping into requests, and the order and repeats of keys.
func Records(requests ...*request.Request) (records []string) {
	for _, r := range requests {
		data, _ := r.Proto()
		records = append(records, flatten(data, r.Signal.Definition(), "")...)
	}
	slices.Sort(records)
	return records
}

func flatten(data []byte, m message, outer string) (records []string) {
	own, inner := describe(data, m)
	if !slices.ContainsFunc(fieldsOf(m), encloses) {
		return []string{outer + own}
	}
	for _, child := range inner {
		prefix := outer + own + string(child.field.Name()) + ": "
		records = append(records, flatten(child.data, child.field.Message(), prefix)...)
	}
	return records
}

type child struct {
	field field
	data  []byte
}

func describe(data []byte, m message) (_ string, enclosed []child) {
	var parts []string
	keyed := map[string]string{}
	for len(data) > 0 {
		number, wire, tag := protowire.ConsumeTag(data)
		length := protowire.ConsumeFieldValue(number, wire, data[tag:])
		f, value := m.Fields().ByNumber(number), data[tag:tag+length]
		data = data[tag+length:]
		if wire == protowire.BytesType {
			value, _ = protowire.ConsumeBytes(value)
		}
		switch {
		case encloses(f):
			enclosed = append(enclosed, child{f, value})
		case f.Kind() != protoreflect.MessageKind:
			parts = append(parts, fmt.Sprintf("%s=%q", f.Name(), value))
		default:
			inside, _ := describe(value, f.Message())
			if text := string(f.Name()) + "{" + inside + "}"; f.Message().Name() == "KeyValue" {
				keyed[string(f.Name())+" "+keyOf(value)] = text
			} else {
				parts = append(parts, text)
			}
		}
	}
	unordered := len(parts)
	for _, text := range keyed {
		parts = append(parts, text)
	}
	slices.Sort(parts[unordered:])
	return strings.Join(append(parts, ""), " "), enclosed
}

// keyOf returns the key of a KeyValue. It may come after the value, which is where pdata writes it.
func keyOf(data []byte) (key string) {
	for len(data) > 0 {
		number, wire, tag := protowire.ConsumeTag(data)
		if number == 1 {
			key, _ = protowire.ConsumeString(data[tag:])
		}
		data = data[tag+protowire.ConsumeFieldValue(number, wire, data[tag:]):]
	}
	return key
}
