package analysis_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/otel-lakehouse/lakehouse/internal/read/analysis"
	"github.com/otel-lakehouse/lakehouse/internal/read/readtest"
	"github.com/otel-lakehouse/lakehouse/internal/read/search"
	"github.com/otel-lakehouse/lakehouse/internal/read/serve/servetest"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/tabletest"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/records"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
)

var (
	noon = servetest.Noon
	hour = table.Period{Since: noon, Until: noon.Add(time.Hour)}
)

func stored(t *testing.T, schema string, scopes ...*request.Record) records.Table {
	root := tabletest.Memory()
	for _, at := range scopes {
		readtest.Commit(t, root, table.Delta.Ref("all"), schema, at.Request)
	}
	return records.Of(tabletest.Open(t, root, "all"))
}

func service(signal request.Signal, name string) *request.Record {
	return servetest.Scope(signal, map[string]any{"service.name": name})
}

// addSpan makes the root of a trace, or with a parent its child.
func addSpan(to *request.Record, trace int, parent byte, after, took time.Duration, hasFailed bool) ptrace.Span {
	to.AppendEmpty()
	to.Span.SetTraceID(pcommon.TraceID{0: 1, 13: byte(trace >> 16), 14: byte(trace >> 8), 15: byte(trace)})
	to.Span.SetSpanID(pcommon.SpanID{7: parent + 1})
	to.Span.SetParentSpanID(pcommon.SpanID{7: parent})
	to.Span.SetName("work")
	to.Span.SetStartTimestamp(servetest.After(after))
	to.Span.SetEndTimestamp(servetest.After(after + took))
	if hasFailed {
		to.Span.Status().SetCode(ptrace.StatusCodeError)
	}
	return to.Span
}

func TestRatesAreExactAndPercentilesNearly(t *testing.T) {
	random, web := rand.New(rand.NewPCG(1, 0)), service(request.Traces, "web")
	var took [2][]time.Duration
	for i := range 3000 {
		step, d := min(i%3, 1), time.Duration(math.Exp(random.NormFloat64()*2+17))
		took[step] = append(took[step], d)
		addSpan(web, i, 0, time.Duration(step)*40*time.Minute, d, i%10 == 0)
	}
	addSpan(web, 1, 1, 0, time.Hour, true).SetName("inner")
	addSpan(web, 1, 0, time.Hour, 0, false) // It is after the period.
	library := service(request.Traces, "library")
	addSpan(library, 2, 1, 0, 0, false)
	steps, err := analysis.StepsOf(hour, 30*time.Minute)
	require.NoError(t, err)
	for _, schema := range []string{"otel", "keboola"} {
		found, err := analysis.Services(t.Context(), stored(t, schema, web, library), search.TraceQuery{Period: hour},
			steps, 100)
		require.NoError(t, err)
		require.Equal(t, int64(1), found[0].Total().Spans, "a service that takes no requests counts all its spans")
		total, operations := found[1].Total(), found[1].Operations
		require.Equal(t, []any{"web", int64(3000), int64(300)}, []any{found[1].Name, total.Spans, total.Errors})
		require.Equal(t, []string{"work", "inner"}, []string{operations[0].Name, operations[1].Name})
		for step, durations := range took {
			slices.Sort(durations)
			for _, percent := range []int{50, 95, 99} {
				want := durations[len(durations)*percent/100-1]
				require.InEpsilon(t, want, found[1].BySteps[step].Percentile(int64(percent)), 0.032)
			}
		}
	}
}

func TestSpansThatAreNamedByTheirIdsAreStillAllCounted(t *testing.T) {
	web := service(request.Traces, "web")
	for i := range 500 {
		addSpan(web, i, 0, 0, time.Second, false).SetName(fmt.Sprint("GET /", i))
	}
	steps, err := analysis.StepsOf(hour, 3*time.Second)
	require.NoError(t, err)
	found, err := analysis.Services(t.Context(), stored(t, "otel", web), search.TraceQuery{Period: hour}, steps, 60_000)
	require.NoError(t, err)
	require.Equal(t, int64(500), found[0].Total().Spans)
	require.Len(t, found[0].Operations, 51)
	require.Equal(t, analysis.Other, found[0].Operations[0].Name)
	_, err = analysis.StepsOf(hour, time.Second)
	require.ErrorContains(t, err, "choose a longer step")
}

func TestCompareFindsTheCauseAmongIdsAndNoiseAndSaysIfItSamples(t *testing.T) {
	random, pay := rand.New(rand.NewPCG(2, 0)), service(request.Traces, "pay")
	for i := range 50_000 {
		card, isSlow := []string{"visa", "amex", "maestro"}[i%3], i%5000 == 7
		took := map[bool]time.Duration{true: time.Minute, false: time.Second}[isSlow]
		span := addSpan(pay, i, 0, 0, took, card == "amex" && random.IntN(10) == 0 || random.IntN(500) == 0)
		servetest.Put(span.Attributes(),
			map[string]any{"card": card, "order": i, "zone": random.IntN(4), "cold": isSlow})
	}
	spans := stored(t, "otel", pay)
	failed, err := analysis.Compare(t.Context(), spans, search.TraceQuery{Period: hour, Failed: true})
	require.NoError(t, err)
	require.Len(t, failed.Differences, 1)
	cause := failed.Differences[0]
	require.Equal(t, "card=amex", cause.Attribute+"="+cause.Value)
	require.InDeltaSlice(t, []float64{0.96, 0.31}, []float64{cause.Selected, cause.Other}, 0.015)
	require.Regexp(t, `^Selected: 1,\d+ spans. Others: a random sample of 40,000 out of 48,\d+ spans.$`,
		failed.Describe())

	slow, err := analysis.Compare(t.Context(), spans, search.TraceQuery{MinDuration: time.Minute})
	require.NoError(t, err)
	require.Equal(t, "cold", slow.Differences[0].Attribute)
	require.False(t, slices.ContainsFunc(slow.Differences, func(d analysis.Difference) bool {
		return d.Attribute == "order"
	}))

	none, err := analysis.Compare(t.Context(), spans, search.TraceQuery{MinDuration: time.Hour})
	require.NoError(t, err)
	require.Contains(t, none.Describe(), "None of the 50,000 spans")
}

func TestASampleOfCallsKeepsTracesWhole(t *testing.T) {
	web, pay := service(request.Traces, "web"), service(request.Traces, "pay")
	for i := range 8000 {
		addSpan(web, i, 0, 0, 0, false)
		addSpan(pay, i, 1, 0, 0, i%4 == 0)
	}
	spans := stored(t, "otel", pay, web)
	whole, err := analysis.Calls(t.Context(), spans, hour, 16_000)
	require.NoError(t, err)
	from, to := analysis.Node{Name: "web", Kind: analysis.Service}, analysis.Node{Name: "pay", Kind: analysis.Service}
	require.Equal(t, analysis.CallGraph{Calls: []analysis.Call{{from, to, 8000, 2000}}, Share: 1}, whole)
	part, err := analysis.Calls(t.Context(), spans, hour, 5000)
	require.NoError(t, err)
	require.Equal(t, 0.25, part.Share)
	require.InEpsilonSlice(t, []int{8000, 2000}, []int{part.Calls[0].Count, part.Calls[0].Errors}, 0.1)
}

func TestLogsAreCountedByLevelFieldAndPattern(t *testing.T) {
	numbered, named := service(request.Logs, "web"), service(request.Logs, "old")
	for i := range 4000 {
		at := map[bool]*request.Record{true: named, false: numbered}[i%4 == 0]
		at.AppendEmpty()
		at.Log.SetTimestamp(servetest.After(time.Duration(i) * time.Hour / 4000))
		if at == named {
			at.Log.Body().SetStr(fmt.Sprintf("connection to 10.0.0.%d refused", i%200))
			at.Attributes.PutStr("level", "warning")
		} else {
			at.Log.Body().SetStr(fmt.Sprintf("user u%d paid", i))
			at.Log.SetSeverityNumber(plog.SeverityNumberInfo2)
		}
	}
	logs, q := stored(t, "otel", numbered, named), search.LogQuery{Period: hour}
	volume, err := analysis.Volume(t.Context(), logs, q, analysis.RoundSteps(hour, 2))
	require.NoError(t, err)
	require.Equal(t, map[records.Severity][]int64{records.LevelInfo: {1500, 1500}, records.LevelWarn: {500, 500}},
		volume)

	fields, sample, err := analysis.Fields(t.Context(), logs, q)
	require.NoError(t, err)
	require.True(t, sample.IsWhole())
	require.Equal(t, []analysis.Field{
		{Key: "service.name", Share: 1, Distinct: 2, Values: []analysis.Value{{"web", 0.75}, {"old", 0.25}}},
		{Key: "level", Share: 0.25, Distinct: 1, Values: []analysis.Value{{"warning", 0.25}}},
	}, fields)

	for most, margin := range map[int]float64{0: 0, 5000: 0, 1000: 150} {
		found, sample, err := analysis.Patterns(t.Context(), logs, q, time.Hour, most)
		require.NoError(t, err)
		require.Equal(t, margin == 0, sample.IsWhole())
		require.Equal(t, "connection to <_> refused", found[1].Text)
		require.InDeltaSlice(t, []int64{3000, 1000}, []int64{found[0].Count, found[1].Samples[0].Count}, margin)
	}
}
