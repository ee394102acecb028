package match

import (
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/collector/pdata/xpdata"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/expr"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/mapping"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rows"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rowstest"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/sample"
)

func holding(text string) Condition { return Condition{Texts: []Text{{text}}} }

// count returns how many of a request's rows hold a text.
func count(t *testing.T, stored rowstest.Table, r *request.Request, text string) int {
	t.Helper()
	schema, batch := stored.Convert(t, r)
	matcher, err := holding(text).On(schema)
	require.NoError(t, err)
	return len(expr.Select(matcher, batch, vector.Sequence(nil, int(batch.NumRows()))))
}

func mapped(t *testing.T, signal request.Signal, columns ...mapping.Column) rowstest.Table {
	stored := rowstest.Table{Schema: rowstest.NoSchema}
	for i, c := range columns {
		c.Name = fmt.Sprint("c", i)
		declared, err := c.Declare([]request.Signal{signal})
		require.NoError(t, err)
		stored = stored.With(declared[signal])
	}
	return stored
}

func valueOf(t *testing.T, raw any) pcommon.Value {
	v := pcommon.NewValueEmpty()
	require.NoError(t, v.FromRaw(raw))
	return v
}

// name needs escapes in JSON, and has letters beyond ASCII.
const name, nameAsTyped = `CORP\Zoë "Z" 😀`, `corp\ZOË "z" 😀`

// spellings returns values that hold the name.
func spellings(t *testing.T) map[string]pcommon.Value {
	return map[string]pcommon.Value{
		"string":          valueOf(t, "to "+name+"."),
		"invalid UTF-8":   valueOf(t, "\xff"+name),
		"deep map":        sample.Nested(60, false, name),
		"deep array":      sample.Nested(60, true, name),
		"key":             valueOf(t, map[string]any{"a": map[string]any{name: 1}}),
		"bytes":           valueOf(t, []byte("\x80\x00"+name)),
		"bytes in array":  valueOf(t, []any{1, []byte("x" + name)}),
		"sender's base64": valueOf(t, base64.StdEncoding.EncodeToString([]byte(name))),
		"sender's JSON":   valueOf(t, `got {"user":"CORP\\Zo\u00eb \"Z\" \ud83d\ude00"} back`),
		"JSON in array":   valueOf(t, []any{`{"user":"CORP\\Zo\u00eb \"Z\" \ud83d\ude00"}`}),
	}
}

func TestATextIsFoundInEveryPlaceAndSpellingThatASchemaStores(t *testing.T) {
	notStored := map[string][]string{
		"otel":     {},
		"spotflow": {"metadata", "exemplar"},
		"keboola":  {"metadata", "exemplar", "scope"},
		"whole":    {"metadata", "exemplar", "scope"},
		"pinot":    {"metadata", "exemplar", "scope", "link", "metrics resource", "traces resource"},
	}
	check := func(what string, value pcommon.Value, text, other string) {
		for schema, lacking := range notStored {
			for place, r := range sample.InEachPlace(value) {
				stored := rowstest.Table{Schema: schema}
				if schema == "whole" {
					stored = mapped(t, r.Signal, mapping.Column{Type: "body"})
				}
				isThere := func(ending string) bool { return strings.HasSuffix(place, ending) }
				isLacking := slices.ContainsFunc(lacking, isThere)
				require.Equal(t, isLacking, count(t, stored, r, text) == 0, "%s in %s of %s", what, place, schema)
				require.Zero(t, count(t, stored, r, other), "%s in %s of %s", what, place, schema)
			}
		}
	}
	for spelling, value := range spellings(t) {
		check(spelling, value, nameAsTyped, `corp\zoe`)
	}
	check("integer", pcommon.NewValueInt(9148213), "48213", "48214")
	check("query", valueOf(t, "/find?to=Ada+L+%3Cada%40x.org%3E"), "ada l <ada@x.org>", "ada l <bob@x.org>")
	check("escaped space", valueOf(t, "/find?to=Ada%20L%2c%20ada%40x.org"), "ada l, ada@x.org", "ada m")
	check("path", valueOf(t, "/users/Ada%20L@x.org"), "ada l@x.org", "ada m@x.org")
	check("short bytes", valueOf(t, []byte("Hi Al")), "hi a", "hi b")
}

func TestEveryFieldThatASenderFillsIsSearched(t *testing.T) {
	const text = "ada@example.com"
	setters := map[request.Signal][]func(*request.Record){
		request.Logs: {
			func(r *request.Record) { r.Log.SetSeverityText(text) },
			func(r *request.Record) { r.Log.SetEventName(text) },
			func(r *request.Record) { r.Attributes.PutInt("seen."+text, 1) },
			func(r *request.Record) { r.Scope.SetName(text) },
			func(r *request.Record) { r.Scope.SetVersion(text) },
			func(r *request.Record) { r.ResourceLogs.SetSchemaUrl(text) },
			func(r *request.Record) { r.ScopeLogs.SetSchemaUrl(text) },
			func(r *request.Record) { r.Stream.Source = text },
			func(r *request.Record) { r.Headers = map[string]string{"message_id": "for " + text} },
			func(r *request.Record) { // The record hides the resource's value.
				r.Resource.Attributes().PutStr("user", "\t"+text)
				r.Attributes.PutStr("user", "other")
			},
			func(r *request.Record) { // Only the restore column's OTLP has the first value of a repeated key.
				var repeated xpdata.MapBuilder
				repeated.AppendEmpty("user").SetStr(text)
				repeated.AppendEmpty("user").SetStr("\xff")
				repeated.UnsafeIntoMap(r.Attributes)
			},
		},
		request.Traces: {
			func(r *request.Record) { r.Span.SetName(text) },
			func(r *request.Record) { r.Span.Status().SetMessage(text) },
			func(r *request.Record) { r.Span.TraceState().FromRaw(text) },
			func(r *request.Record) { r.Span.Events().AppendEmpty().SetName(text) },
			func(r *request.Record) { r.Span.Events().AppendEmpty().Attributes().PutInt(text, 1) },
			func(r *request.Record) { r.Span.Links().AppendEmpty().TraceState().FromRaw(text) },
		},
		request.Metrics: {
			func(r *request.Record) { r.Metric.SetName(text) },
			func(r *request.Record) { r.Metric.SetUnit(text) },
			func(r *request.Record) { r.Metric.SetDescription(text) },
			func(r *request.Record) { r.Metric.Metadata().PutInt(text, 1) },
		},
	}
	for signal, ofSignal := range setters {
		for i, set := range ofSignal {
			r := sample.InEachPlace(pcommon.NewValueInt(1))[signal.String()+" record"]
			require.Zero(t, count(t, rowstest.Table{}, r, text))
			var record request.Record
			record.Walk(r, func() bool { set(&record); return true })
			require.Equal(t, 1, count(t, rowstest.Table{}, r, text), "%s, field %d", signal, i)
		}
	}
}

func TestWhatLakehouseWritesAroundTheValuesDoesNotMatch(t *testing.T) {
	const traceID = "00000000004821300000000000000001"
	r := sample.InEachPlace(pcommon.NewValueStr("\xff"))["traces event"]
	r.ID = [16]byte{0x48, 0x21, 0x30}
	var record request.Record
	record.Walk(r, func() bool {
		id := pcommon.TraceID{5: 0x48, 6: 0x21, 7: 0x30, 15: 1}
		record.Span.SetTraceID(id)
		record.Span.SetSpanID(pcommon.SpanID([]byte("48213..."))) // as it stands in the restore column's OTLP
		record.Span.Events().At(0).SetTimestamp(1767268800000048213)
		link := record.Span.Links().AppendEmpty()
		link.SetTraceID(id)
		link.SetFlags(48213)
		return true
	})
	path := func(path string) mapping.Column { return mapping.Column{Type: "path", Path: path} }
	parts := []mapping.Column{path("trace_id"), path("events"), path("links[0]"), path("scope"), {Type: "datetime"}}
	for schema, stored := range map[string]rowstest.Table{
		"otel": {}, "keboola": {Schema: "keboola"}, "pinot": {Schema: "pinot"},
		"whole": mapped(t, request.Traces, mapping.Column{Type: "body"}), "parts": mapped(t, request.Traces, parts...),
	} {
		for _, text := range []string{"48213", "name", "attributes", "scope", "otlp", "null", r.Time.Format("2006-")} {
			require.Zero(t, count(t, stored, r, text), "%s in %s", text, schema)
		}
		require.Equal(t, 1, count(t, stored, r, strings.ToUpper(traceID)), schema)
	}
}

func TestAnAttributeThatOnlyATypedColumnKeepsIsSearched(t *testing.T) {
	logs := rowstest.Logs("a customer=9148213", "b customer=7", "c")
	promoted := rowstest.Table{Schema: "pinot"}.With(rows.Promote("who", "customer", vector.Long))
	require.Equal(t, 1, count(t, promoted, logs, "48213"))
	require.Equal(t, 2, count(t, promoted, logs, "customer"))
	copied := mapped(t, request.Logs, mapping.Column{Type: "path", Path: "attributes.customer", DataType: "long"})
	require.Equal(t, 1, count(t, copied, logs, "48213"))
}

func TestAComputedColumnIsSearched(t *testing.T) {
	template := mapping.Template{Content: "{who: Body('attributes')}"}
	computed := mapped(t, request.Logs, mapping.Column{Type: "template", Template: template})
	require.Equal(t, 1, count(t, computed, rowstest.Logs(`a user=corp\ada`, "b user=ada"), `corp\ada`))
}

func TestAShortTextIsNotFoundByChanceInWhatATokenDecodesTo(t *testing.T) {
	rng, f := rand.NewChaCha8([32]byte{}), newFinder(Text{"é"})
	token := make([]byte, 24)
	for range 100_000 {
		_, _ = rng.Read(token)
		require.False(t, f.in(base64.StdEncoding.EncodeToString(token)), "%x", token)
	}
}

func TestARowMustMeetEveryPart(t *testing.T) {
	logs := rowstest.Logs("ada,bob org=x", "ada org=x", "ada,bob org=y", "bob,cy org=x")
	schema, batch := rowstest.Table{}.Convert(t, logs)
	matcher, err := Condition{Attributes: Attributes{"org": {"x"}}, Texts: []Text{{"ada", "cy"}, {"bob"}}}.On(schema)
	require.NoError(t, err)
	require.Equal(t, []int32{0, 3}, expr.Select(matcher, batch, vector.Sequence(nil, 4)))

	_, err = Condition{Attributes: Attributes{"org": {"x"}}}.On(arrow.NewSchema(nil, nil))
	require.ErrorContains(t, err, "no column is known to hold the attribute org")
}

func TestAValueIsFoundInAFileThatCannotBeDecoded(t *testing.T) {
	check := func(value pcommon.Value, text string) {
		for place, r := range sample.InEachPlace(value) {
			payload, err := r.Proto()
			require.NoError(t, err)
			file := slices.Concat([]byte("\xff\xff\xff"), payload[2:], []byte("\x80"))
			require.True(t, holding(text).MayBeIn(file), "%s in %s", value.AsString(), place)
			require.True(t, Condition{Attributes: Attributes{"k": {"nobody", text}}}.MayBeIn(file))
			require.False(t, Condition{Attributes: Attributes{"k": {text}, "org": {"nobody"}}}.MayBeIn(file))
		}
	}
	for _, value := range spellings(t) {
		check(value, nameAsTyped)
	}
	check(pcommon.NewValueInt(9148213), "48213")
	check(pcommon.NewValueInt(-48213), "-48213")
	check(pcommon.NewValueDouble(48213.5), "48213.5")
}

func BenchmarkMayBeIn(b *testing.B) {
	var segment []byte
	for rng := rand.New(rand.NewPCG(1, 1)); len(segment) < 8<<20; {
		payload, _ := sample.Random(rng, request.Traces, 0.02).Proto()
		segment = append(segment, payload...)
	}
	b.SetBytes(int64(len(segment)))
	for b.Loop() {
		require.False(b, holding("ada@example.com").MayBeIn(segment))
	}
}

func TestNoPartOfAWordThatLakehouseWroteMatches(t *testing.T) {
	for _, signal := range request.Signals {
		at := request.New(signal).AppendScope("", "")
		switch signal {
		case request.Logs:
			at.AppendEmpty()
		case request.Traces:
			for kind := range 6 {
				at.AppendEmpty()
				at.Span.SetKind(ptrace.SpanKind(kind))
				at.Span.Status().SetCode(ptrace.StatusCode(kind % 3))
			}
		case request.Metrics:
			metrics := at.ScopeMetrics.Metrics()
			for temporality := range pmetric.AggregationTemporality(3) {
				sum := metrics.AppendEmpty().SetEmptySum()
				sum.SetAggregationTemporality(temporality)
				sum.DataPoints().AppendEmpty()
			}
			metrics.AppendEmpty().SetEmptyGauge().DataPoints().AppendEmpty()
			metrics.AppendEmpty().SetEmptyHistogram().DataPoints().AppendEmpty()
			metrics.AppendEmpty().SetEmptyExponentialHistogram().DataPoints().AppendEmpty()
			metrics.AppendEmpty().SetEmptySummary().DataPoints().AppendEmpty()
		}
		tables := []rowstest.Table{mapped(t, signal, mapping.Column{Type: "body"})}
		for _, schema := range rows.Schemas {
			tables = append(tables, rowstest.Table{Schema: schema.Name})
		}
		for _, stored := range tables {
			for letter := 'g'; letter <= 'z'; letter++ {
				require.Zero(t, count(t, stored, at.Request, string(letter)), "%s %s %c", signal, stored.Schema, letter)
			}
		}
	}
}
