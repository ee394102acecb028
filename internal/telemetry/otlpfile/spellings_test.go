package otlpfile_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	logspb "go.opentelemetry.io/proto/otlp/logs/v1"
	metricspb "go.opentelemetry.io/proto/otlp/metrics/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/otel-lakehouse/lakehouse/internal/telemetry/otlpfile"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/sample"
)

func logWith(members string) string {
	return `{"resourceLogs":[{"scopeLogs":[{"logRecords":[{` + members + `}]}]}]}`
}

func spanWith(members string) string {
	return `{"resourceSpans":[{"scopeSpans":[{"spans":[{` + members + `}]}]}]}`
}

func pointWith(kind, members string) string {
	return `{"resourceMetrics":[{"scopeMetrics":[{"metrics":[{"` + kind + `":{"dataPoints":[{` + members + `}]}}]}]}]}`
}

func body(value string) string { return logWith(`"body":` + value) }

// asPdataReads gives the records of clean JSON, without the code under test.
func asPdataReads(t *testing.T, clean string) []string {
	var requests []*request.Request
	for _, signal := range request.Signals {
		r, err := request.FromJSON(signal, []byte(clean))
		require.NoError(t, err)
		requests = append(requests, r)
	}
	records := sample.Records(requests...)
	require.NotEmpty(t, records)
	return records
}

func TestOtherSpellingsGiveTheRecordsOfTheCleanOne(t *testing.T) {
	const scopes = `[{"scope":{"name":"s"},"spans":[{"name":"a"}]}]`
	const oldScopes = `[{"instrumentationLibrary":{"name":"s"},"spans":[{"name":"a"}]}]`
	scoped, a, b := `{"resourceSpans":[{"scopeSpans":`+scopes+`}]}`, spanWith(`"name":"a"`), spanWith(`"name":"b"`)
	for _, c := range [][2]string{
		{`{"result":` + a + `,"errors":[],"next":null}`, a},
		{`{"data":[` + a + `,{"trace":` + b + `}]}`, spanWith(`"name":"a"},{"name":"b"`)},
		{strings.Replace(a, "resourceSpans", "batches", 1), a},
		{`{"resourceLogs":null,` + a[1:], a},
		{`{"resourceLogs":[],` + a[1:len(a)-1] + `,"resourceMetrics":[ ]}`, a},
		{`{"resourceSpans":[{"instrumentationLibrarySpans":` + oldScopes + `}]}`, scoped},
		{`{"resourceSpans":[{"instrumentation_library_spans":` + oldScopes + `,"scopeSpans":` + scopes + `}]}`, scoped},
		{`{"resourceLogs":[{"instrumentationLibraryLogs":[{"logs":[{"flags":1}]}]}]}`, logWith(`"flags":1`)},
		{spanWith(`"SpanID":"-_-_-_-_-_8"`), spanWith(`"spanId":"fbffbffbffbffbff"`)},
		{spanWith(`"spanId":"+\/+\/+\/+\/+\/8\u003d"`), spanWith(`"spanId":"fbffbffbffbffbff"`)},
		{spanWith(`"kind":"Server","status":{"code":"2"}`), spanWith(`"kind":2,"status":{"code":2}`)},
		{spanWith(`"name":"a","parentSpanId":null,"endTimeUnixNano":null,"links":[null],"status":null`), a},
		{logWith(`"timeUnixNano":1.7672688000000005e+18`), logWith(`"timeUnixNano":"1767268800000000500"`)},
		{spanWith(`"kind":2.0`), spanWith(`"kind":2`)},
		{body(`{"intValue":-5.0}`), body(`{"intValue":-5}`)},
		{body(`{"boolValue":"true"}`), body(`{"boolValue":true}`)},
		{body(`{"doubleValue":null}`), body(`{"doubleValue":"NaN"}`)},
		{body(`{"doubleValue":-Infinity}`), body(`{"doubleValue":"-Infinity"}`)},
		{body(`{"intValue":1,"stringValue":null,"doubleValue":null,"arrayValue":null}`), body(`{"intValue":1}`)},
		{body(`{"stringValue":null,"doubleValue":null}`), body(`{}`)},
		{body(`{"arrayValue":{"values":[null]}}`), body(`{"arrayValue":{"values":[{}]}}`)},
		{body(`{"Value":{"StringValue":"NaN"}}`), body(`{"stringValue":"NaN"}`)},
		{pointWith("gauge", `"asDouble":null`), pointWith("gauge", `"asDouble":"NaN"`)},
		{pointWith("summary", `"sum":null`), pointWith("summary", `"sum":"NaN"`)},
		{pointWith("histogram", `"count":1,"min":null`), pointWith("histogram", `"count":1`)},
	} {
		got, leftOut, err := readAndTell([]byte(c[0]))
		require.NoError(t, err, c[0])
		require.Equal(t, asPdataReads(t, c[1]), sample.Records(got...), c[0])
		require.Empty(t, leftOut, c[0])
	}
}

func TestWhatCannotBeReadIsRefusedWithItsLineAndCause(t *testing.T) {
	for file, want := range map[string]string{
		body("\n\n" + `{"text":"lost"}`):            `3: OTLP has no member "text" in AnyValue; it should hold `,
		body(`{"stringValueStrindex":3}`):           `1: OTLP has no member "stringValueStrindex"`,
		body("\n" + `"plain"`):                      `2: body must be an object, but is "plain"`,
		body(`{"stringValue":"a","intValue":1}`):    "1: AnyValue has both stringValue and intValue",
		body(`{"stringValue":7}`):                   "1: stringValue must be a string, but is 7",
		body(`{"intValue":1.5}`):                    "1: intValue must be a whole number from -9223372036854775808 to",
		body(`{"doubleValue":"much"}`):              "1: doubleValue must be a number",
		body(`{"bytesValue":"?"}`):                  "1: bytesValue must be a string in base64",
		body("{\n" + `"intValue":1,}`):              "2: is not valid JSON: a comma follows the last item",
		logWith(`"attributes":{"k":"v"}`):           `1: attributes must be a list, but is {"k":"v"}`,
		logWith(`"attributes":[{"key":"k","v":1}]`): `1: OTLP has no member "v" in KeyValue; it should hold value`,
		logWith(`"timeUnixNano":-1`):                "1: timeUnixNano must be a whole number from 0 to",
		spanWith(`"name":"a","name":"b"`):           "1: Span has name twice",
		spanWith(`"spanId":"0123456789a"`):          "1: spanId must be a string of 16 hex digits",
		spanWith(`"kind":"sideways"`):               "1: kind must be a whole number, or a name such as SPAN_KIND_",
		pointWith("intSum", `"value":1`):            `1: OTLP has no member "intSum" in Metric; it should hold `,
		`{"resourceSpans":[{"spans":[{}]}]}`:        `1: OTLP has no member "spans" in ResourceSpans; it should`,
		`{"batches":[{}],"resourceLogs":[{}]}`:      "1: holds both traces and logs",
		`{"message":"about \"resourceLogs\""}`:      "1: is not OTLP JSON",
	} {
		got, err := read([]byte(file))
		require.ErrorContains(t, err, want)
		require.Empty(t, got)
	}
}

func TestAMemberThatOTLPLacksIsToldOnceAndCostsNoOther(t *testing.T) {
	file := `{"took":{"ms":3,"batches":1},"trace":` + spanWith("\n"+`"":1,"colour":"red","name":"a"`) + "}\n"
	got, leftOut, err := readAndTell([]byte(file + file))
	require.NoError(t, err)
	require.Equal(t, asPdataReads(t, spanWith(`"name":"a"},{"name":"a"`)), sample.Records(got...))
	require.Equal(t, []string{
		`1: "took" is not part of an OTLP request, so it is left out`,
		`2: OTLP has no member "" in Span, so it is left out`,
		`2: OTLP has no member "colour" in Span, so it is left out`,
	}, leftOut)

	var many strings.Builder
	for i := range 100 {
		many.WriteString(spanWith(fmt.Sprintf(`"n%d":1`, i)) + "\n")
	}
	_, leftOut, _ = readAndTell([]byte(many.String()))
	require.Len(t, leftOut, 21)
	require.Contains(t, leftOut[20], "21: from here on")
}

func TestAnEmptyRequestIsNoFault(t *testing.T) {
	got, err := read([]byte(`{} {"resourceLogs":null} {"trace":{"batches":[]}}`))
	require.NoError(t, err)
	require.Len(t, got, 3)
	require.Empty(t, sample.Records(got...))
}

func TestWhatEachPrinterWritesGivesTheSameRecords(t *testing.T) {
	messages := []proto.Message{&logspb.LogsData{}, &metricspb.MetricsData{}, &tracepb.TracesData{}}
	printers := map[string]func(proto.Message) ([]byte, error){
		"protojson":  protojson.MarshalOptions{Multiline: true}.Marshal,
		"all fields": protojson.MarshalOptions{UseProtoNames: true, EmitUnpopulated: true}.Marshal,
		"Go structs": func(m proto.Message) ([]byte, error) { return json.Marshal(m) },
	}
	for seed := range uint64(60) {
		r := sample.Random(rand.New(rand.NewPCG(seed, 0)), request.Signals[seed%3], 0)
		data, _ := r.Proto()
		require.NoError(t, proto.Unmarshal(data, messages[r.Signal]))
		for name, printer := range printers {
			file, err := printer(messages[r.Signal])
			require.NoError(t, err)
			got, err := read(file)
			require.NoError(t, err, "%s, seed %d", name, seed)
			negativeZero := bytes.Contains(data, []byte{0, 0, 0, 0, 0, 0, 0, 0x80})
			if name == "Go structs" && negativeZero {
				continue // That printer leaves it out.
			}
			require.Equal(t, sample.Records(r), sample.Records(got...), "%s, seed %d", name, seed)
		}
	}
}

func TestCleanJSONIsReadAsPdataReadsIt(t *testing.T) {
	for seed := range uint64(90) {
		r := sample.Random(rand.New(rand.NewPCG(seed, 1)), request.Signals[seed%3], 0.2)
		line, _ := r.JSON()
		want, err := request.FromJSON(r.Signal, line)
		require.NoError(t, err)
		got, leftOut, err := readAndTell(line)
		require.NoError(t, err, seed)
		require.Equal(t, sample.Records(want), sample.Records(got...), seed)
		require.Empty(t, leftOut)
	}
}

func field(number protowire.Number, content ...[]byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(nil, number, protowire.BytesType), slices.Concat(content...))
}

func TestProtobufLosesNothingInSilenceEither(t *testing.T) {
	decode := func(resource ...[]byte) (records, leftOut []string, _ error) {
		decoder := otlpfile.Decoder{Name: "logs.pb"}
		decoder.LeftOut = func(_ int, what string) { leftOut = append(leftOut, what) }
		r, err := decoder.Decode(otlpfile.Message{Data: field(1, resource...)})
		if err != nil {
			return nil, nil, err
		}
		return sample.Records(r), leftOut, nil
	}
	text, want := field(5, field(1, []byte("a"))), asPdataReads(t, body(`{"stringValue":"a"}`))
	scope := field(2, text)
	for _, resource := range [][]byte{field(1000, scope), append(field(2, scope), field(1000, scope)...)} {
		records, leftOut, err := decode(resource)
		require.NoError(t, err)
		require.Equal(t, want, records)
		require.Empty(t, leftOut)
	}
	records, leftOut, err := decode(field(2, field(2, text, field(77, []byte("x")))))
	require.NoError(t, err)
	require.Equal(t, want, records)
	require.Equal(t, []string{"OTLP has no field 77 in LogRecord, so it is left out"}, leftOut)

	_, _, err = decode(field(77, scope))
	require.ErrorContains(t, err, "OTLP has no field 77 in ResourceLogs; it should hold scopeLogs")
}
