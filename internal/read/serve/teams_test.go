package serve_test

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/otel-lakehouse/lakehouse/internal/jobs/upkeep"
	"github.com/otel-lakehouse/lakehouse/internal/read/readtest"
	"github.com/otel-lakehouse/lakehouse/internal/read/serve/access"
	"github.com/otel-lakehouse/lakehouse/internal/read/serve/servetest"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/deltatable"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/records"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
)

// Team a's answer must be that of a lake to which team b has sent nothing. On-call asks first, and so fills each cache.

var noon = servetest.Noon

// telemetryOf has names and numbers that tell the team. Both teams share a trace and a metric, and each of b's records
// claims to be a's.
func telemetryOf(team string, count int) (all []*request.Request) {
	resource := map[string]any{"service.name": "of-" + team, "team": team, "only_" + team: "yes"}
	logs, spans := servetest.Scope(request.Logs, resource), servetest.Scope(request.Traces, resource)
	points := servetest.Scope(request.Metrics, resource)
	points.Instrument = pmetric.MetricTypeSum
	for i := range count {
		at := servetest.After(time.Duration(i)*time.Second + time.Duration(count)*time.Millisecond)
		claim := map[string]any{"team": "a", "key_" + team: i % 2, "peer.service": "database-of-" + team}
		logs.AppendEmpty()
		logs.Log.SetTimestamp(at)
		logs.Log.Body().SetStr(fmt.Sprintf("field_%s=%d secret of %[1]s", team, i))
		servetest.Put(logs.Attributes, claim)

		spans.AppendEmpty()
		spans.Span.SetTraceID(pcommon.TraceID{15: byte(1 + i%2)})
		spans.Span.SetSpanID(pcommon.SpanID{0: team[0], 7: byte(i)})
		spans.Span.SetName("span of " + team)
		spans.Span.SetKind(ptrace.SpanKindClient)
		spans.Span.SetStartTimestamp(at)
		spans.Span.SetEndTimestamp(at + pcommon.Timestamp(i)*1e6)
		spans.Span.Status().SetCode(ptrace.StatusCode(i % 3))
		servetest.Put(spans.Attributes, claim)

		points.AppendMetric(pmetric.AggregationTemporalityCumulative, true)
		points.Metric.SetName([]string{"shared", "only_" + team}[i%2])
		points.AppendEmpty()
		points.Number.SetTimestamp(at)
		points.Number.SetIntValue(int64(i))
		points.Number.Exemplars().AppendEmpty().SetTimestamp(at)
		points.Number.Exemplars().At(0).SetIntValue(1)
		servetest.Put(points.Attributes, claim)
	}
	for _, at := range []*request.Record{logs, spans, points} {
		at.Stream, at.Time = request.Stream{Project: "shop", Source: team}, noon
		all = append(all, at.Request)
	}
	return all
}

// ask is a request for a route. Its path may be empty if that is the route's pattern.
type ask struct {
	path       string
	parameters []any
}

// asks has requests for each route, each of which shows something of team b to one who may see it.
// A route that tells nothing of the lake has none.
func asks(newestOfB string) map[string][]ask {
	start, end := noon.Add(-time.Minute), noon.Add(5*time.Minute)
	period := func(parameters ...any) []ask {
		return []ask{{"", append(parameters, "start", start.Unix(), "end", end.Unix())}}
	}
	at := func(path string, asks []ask) []ask { return []ask{{path, asks[0].parameters}} }
	instant := func(query string) ask { return ask{"", []any{"query", query, "time", noon.Add(time.Minute).Unix()}} }
	plain := func(parameters ...any) []ask { return []ask{{"", parameters}} }
	const streams, series = `{service_name=~".+"}`, `{job=~".+"}`
	older := plain("service", "of-b", "start", start.UnixMicro(), "end", end.UnixMicro())
	v3 := plain("query.startTimeMin", start.Format(time.RFC3339), "query.startTimeMax", end.Format(time.RFC3339))
	explored := func(parameters ...any) []ask {
		return plain(append(parameters, "from", start.Format(time.RFC3339), "to", end.Format(time.RFC3339))...)
	}
	const loki, prometheus, explorer = "/loki/api/v1/", "/prometheus/api/v1/", "/explorer/api/"
	return map[string][]ask{
		explorer + "reader": nil, "/jaeger/": nil, "/jaeger/api/v3/": nil, "/prometheus/": nil, "/loki/": nil,
		prometheus + "status/buildinfo": nil,
		// These have tests of their own.
		"/metrics": nil, prometheus + "rules": nil, prometheus + "alerts": nil, loki + "tail": nil,

		explorer + "logs":                     append(explored(), explored("q", "secret team=a")...),
		explorer + "logs/volume":              explored(),
		explorer + "logs/fields":              explored(),
		explorer + "logs/patterns":            explored(),
		explorer + "logs/context":             plain("id", newestOfB),
		explorer + "services":                 explored("operations", true),
		explorer + "services/calls":           explored(),
		explorer + "traces":                   explored(),
		explorer + "traces/durations":         explored(),
		explorer + "traces/compare":           explored(),
		explorer + "trace/{id}":               {{explorer + "trace/1", nil}},
		explorer + "trace/{id}/span/{spanID}": {{explorer + "trace/1/span/6200000000000000", nil}},

		"/jaeger/api/services":                      plain(),
		"/jaeger/api/services/{service}/operations": {{"/jaeger/api/services/of-b/operations", nil}},
		"/jaeger/api/operations":                    plain("service", "of-b"),
		"/jaeger/api/traces":                        append(older, plain("traceID", 1)...),
		"/api/traces":                               older,
		"/jaeger/api/traces/{id}":                   {{"/jaeger/api/traces/1", nil}},
		"/jaeger/api/dependencies":                  plain("endTs", end.UnixMilli()),
		"/jaeger/api/v3/services":                   plain(),
		"/jaeger/api/v3/operations":                 plain("service", "of-b"),
		"/jaeger/api/v3/traces":                     v3,
		"/jaeger/api/v3/trace-summaries":            v3,
		"/jaeger/api/v3/traces/{id}":                {{"/jaeger/api/v3/traces/1", nil}},

		prometheus + "query":           {instant(series), instant("count(target_info)")},
		prometheus + "query_range":     period("query", "sum(rate(shared_total[1m]))", "step", 30),
		prometheus + "query_exemplars": period("query", series),
		prometheus + "series":          period("match[]", series),
		prometheus + "labels":          append(period(), plain()...),
		prometheus + "metadata":        plain(),
		prometheus + "label/{name}/values": {
			{prometheus + "label/job/values", nil}, {prometheus + "label/__name__/values", nil},
		},

		loki + "query": {
			instant("sum(count_over_time(" + streams + "[5m]))"),
			instant(`sum by (team) (count_over_time(` + streams + ` |= "secret" [5m]))`),
		},
		loki + "query_range": slices.Concat(period("query", streams), period("query", streams+` |~ "\\bsecret\\b"`),
			period("query", "sum(rate("+streams+"[1m]))", "step", 30)),
		loki + "labels":              append(period(), period("query", streams)...),
		loki + "label":               period(),
		loki + "label/{name}/values": at(loki+"label/service_name/values", period()),
		loki + "series":              period("match[]", streams),
		loki + "index/stats":         period("query", streams),

		loki + "drilldown-limits":             nil,
		loki + "index/volume":                 period("query", streams),
		loki + "index/volume_range":           period("query", streams, "step", 30),
		loki + "detected_labels":              period("query", streams),
		loki + "detected_fields":              period("query", streams),
		loki + "detected_field/{name}/values": at(loki+"detected_field/field_b/values", period("query", streams)),
		loki + "patterns":                     period("query", streams, "step", 30),
	}
}

func TestEachRouteIsAskedAsTwoTeams(t *testing.T) {
	const hint = "give each new route a request in asks, so that it is tested with two teams"
	require.ElementsMatch(t, servetest.New(t).Server().Patterns(), slices.Collect(maps.Keys(asks(""))), hint)
}

type router func(*request.Request) table.Ref

// fill commits both teams' records in the same files, or to tables of their own. Merged files have their indexes.
func fill(t *testing.T, lake *servetest.Lake, isMerged bool, tableOf router, teams ...string) {
	byTable := map[table.Ref][]*request.Request{}
	for _, team := range teams {
		for _, r := range telemetryOf(team, map[string]int{"a": 40, "b": 60}[team]) {
			byTable[tableOf(r)] = append(byTable[tableOf(r)], r)
		}
	}
	for ref, requests := range byTable {
		readtest.Commit(t, lake.Bucket, ref, "otel", requests...)
		if isMerged && ref.Format == table.Delta {
			policy := upkeep.Policy{TargetSize: 1 << 30, All: true}
			_, err := upkeep.Compact(t.Context(), deltatable.New(lake.Bucket.Store, ref, 0), policy, nil)
			require.NoError(t, err)
		}
	}
}

func bySignal(r *request.Request) table.Ref { return table.Delta.Ref(r.Signal.String()) }

const tokenOfA, tokenOfOnCall = "aaaaaaaaaaaaaaaa", "oooooooooooooooo"

func admit(lake *servetest.Lake, a access.Reader) {
	a.Name, a.Tokens = "a", []string{tokenOfA}
	lake.Config.Readers = access.Readers{&a, {Name: "on-call", Tokens: []string{tokenOfOnCall}}}
}

func answerTo(lake *servetest.Lake, token, pattern string, one ask) string {
	lake.Header.Set("Authorization", "Bearer "+token)
	status, body := lake.Do(lake.Request(cmp.Or(one.path, pattern), one.parameters...))
	return fmt.Sprintln(status, body)
}

var ofTeamA = records.Limit{Resource: map[string][]string{"team": {"a", "c"}}}

func TestNoRouteShowsATeamAnythingOfAnother(t *testing.T) {
	byTeam := func(format table.Format) router {
		return func(r *request.Request) table.Ref { return format.Ref(r.Stream.Source) }
	}
	streams := records.Limit{Streams: []request.Stream{{Project: "shop", Source: "a"}, {Project: "b", Source: "b"}}}
	for name, c := range map[string]struct {
		reader  access.Reader
		tableOf router
	}{
		"a resource":                 {access.Reader{Limit: ofTeamA}, bySignal},
		"a stream":                   {access.Reader{Limit: streams}, bySignal},
		"a table":                    {access.Reader{Tables: []string{"a"}}, byTeam(table.Delta)},
		"a stream of several tables": {access.Reader{Limit: streams}, byTeam(table.Delta)},
		"a resource of archives":     {access.Reader{Limit: ofTeamA}, byTeam(table.Hive)},
	} {
		for _, isMerged := range []bool{false, true} {
			t.Run(fmt.Sprint(name, ", merged: ", isMerged), func(t *testing.T) {
				shared, alone, whole := servetest.New(t), servetest.New(t), servetest.New(t)
				fill(t, shared, isMerged, c.tableOf, "a", "b")
				fill(t, alone, isMerged, bySignal, "a")
				fill(t, whole, isMerged, bySignal, "a", "b")
				if c.tableOf(telemetryOf("a", 1)[0]).Name == "a" {
					shared.Config.Tables = [3][]string{{"a", "b", "c"}, {"a", "b"}, {"b", "a", "b"}}
				}
				admit(shared, c.reader)
				newest := whole.Get(http.StatusOK, "/explorer/api/logs", "from", noon.Format(time.RFC3339), "limit", 1)
				for pattern, all := range asks(regexp.MustCompile(`"id":"(.*?)"`).FindStringSubmatch(newest)[1]) {
					for _, one := range all {
						ofA, ofBoth := answerTo(alone, "", pattern, one), answerTo(whole, "", pattern, one)
						require.NotEqual(t, ofA, ofBoth, "%s %v shows nothing of b", pattern, one)
						require.True(t, strings.HasPrefix(ofBoth, "200"), "%s %v: %s", pattern, one, ofBoth)
						for _, token := range []string{tokenOfOnCall, tokenOfA, tokenOfOnCall} {
							want := map[string]string{tokenOfA: ofA, tokenOfOnCall: ofBoth}[token]
							got := answerTo(shared, token, pattern, one)
							require.Equal(t, inAnyOrder(want), inAnyOrder(got), "%s %v", pattern, one)
						}
					}
				}
			})
		}
	}
}

// inAnyOrder leaves out the recipes, which name the tables, and what depends on the files: their number and size,
// and the order of a trace's spans.
func inAnyOrder(answer string) []string {
	answer = regexp.MustCompile(`"(command|sql)":"(\\.|[^"\\])*"`).ReplaceAllString(answer, "")
	answer = regexp.MustCompile(`"p\d+"|"(chunks|bytes)":\d+`).ReplaceAllString(answer, "")
	return slices.Sorted(strings.FieldsFuncSeq(answer, func(r rune) bool { return strings.ContainsRune("{}[],", r) }))
}

func TestATeamIsToldNothingOfOtherTablesOrOfAFault(t *testing.T) {
	lake, log := servetest.New(t), &bytes.Buffer{}
	fill(t, lake, false, bySignal, "a", "b")
	lake.Config.Tables[request.Metrics] = []string{"mistyped"}
	lake.Config.Log = slog.New(slog.NewTextHandler(log, nil))
	admit(lake, access.Reader{Tables: []string{"logs", "mistyped"}})
	lake.Header.Set("Authorization", "Bearer "+tokenOfA)
	require.Contains(t, lake.Get(http.StatusForbidden, "/jaeger/api/services"), "may read no table of traces")
	require.NotContains(t, lake.Get(http.StatusNotFound, "/prometheus/api/v1/labels"), "traces")
	lake.Get(http.StatusForbidden, "/metrics")

	count := []any{"query", `sum(count_over_time({service_name=~".+"} |= "secret" [5m]))`, "time", noon.Unix() + 60}
	lake.Get(http.StatusOK, lokiQuery, count...)
	require.Regexp(t, `msg=Query reader=a path=/loki/api/v1/query parameters="query=sum.* status=200 .* rows=100 `, log)

	lake.Bucket.BeforeRead(func(context.Context, string) error { return errors.New("a fault in b's file") })
	lines := []any{"query", `{service_name=~".+"}`, "start", noon.Unix(), "end", noon.Unix() + 60}
	require.NotContains(t, lake.Get(http.StatusInternalServerError, lokiQuery+"_range", lines...), "b's file")
	require.Contains(t, log.String(), "b's file")
	require.NotContains(t, log.String(), tokenOfA)
}

func TestNewReadersTakeEffectAtOnceAndBadOnesNever(t *testing.T) {
	lake := servetest.New(t)
	fill(t, lake, false, bySignal, "a", "b")
	admit(lake, access.Reader{})
	lake.Header.Set("Authorization", "Bearer "+tokenOfA)
	services := func() []string { return servetest.Data[[]string](lake, "/jaeger/api/services") }
	require.Equal(t, []string{"of-a", "of-b"}, services())

	admit(lake, access.Reader{Limit: ofTeamA})
	require.NoError(t, lake.Server().SetReaders(lake.Config.Readers))
	require.Equal(t, []string{"of-a"}, services())

	admit(lake, access.Reader{Tables: []string{"mistyped"}})
	require.ErrorContains(t, lake.Server().SetReaders(lake.Config.Readers), "is not served")
	require.Equal(t, []string{"of-a"}, services())

	require.NoError(t, lake.Server().SetReaders(lake.Config.Readers[1:]))
	lake.Get(http.StatusUnauthorized, "/jaeger/api/services")
}

func TestOneReaderCannotTakeAllTheTurns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lake := servetest.New(t, shop(request.Logs, 1, 10)...)
		admit(lake, access.Reader{})
		reading, start := hang(lake), time.Now()
		lake.Header.Set("Authorization", "Bearer "+tokenOfA)
		lake.Server()
		var asking sync.WaitGroup
		for range 10 {
			r := lake.Request(lokiQuery, countAll...)
			asking.Go(func() { lake.Do(r) })
		}
		synctest.Wait()
		require.Len(t, reading, lake.Config.Concurrent-1)
		lake.Bucket.BeforeRead(nil)
		lake.Header.Set("Authorization", "Bearer "+tokenOfOnCall)
		require.Equal(t, "10", count(lake))
		require.Zero(t, time.Since(start))
		asking.Wait()
	})
}

func TestATeamSeesOnlyItsOwnRulesAndTheyOnlyItsRecords(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Until(noon.Add(10 * time.Minute)))
		lake, file := servetest.New(t), filepath.Join(t.TempDir(), "rules.yaml")
		fill(t, lake, false, bySignal, "a", "b")
		admit(lake, access.Reader{Limit: ofTeamA})
		const rules = `rules: [{alert: Logs, expr: 'sum by (service_name) (count_over_time({}[1h]))'}]`
		require.NoError(t, os.WriteFile(file, []byte(`groups:
- {name: all, `+rules+`}
- {name: own, labels: {lakehouse_reader: a}, `+rules+`}
- {name: gone, labels: {lakehouse_reader: gone}, `+rules+`}`), 0o600))
		lake.Config.Alerting.LogRules = []string{file}
		require.NoError(t, lake.Server().LoadRules())
		time.Sleep(time.Minute)
		for _, path := range []string{"/prometheus/api/v1/rules", "/prometheus/api/v1/alerts"} {
			ofA, ofAll := answerTo(lake, tokenOfA, path, ask{}), answerTo(lake, tokenOfOnCall, path, ask{})
			require.Equal(t, 1, strings.Count(ofA, "of-a"), ofA)
			require.NotRegexp(t, `of-b|"all"|gone`, ofA)
			require.Equal(t, []int{2, 1}, []int{strings.Count(ofAll, "of-a"), strings.Count(ofAll, "of-b")})
		}
		require.Contains(t, answerTo(lake, tokenOfOnCall, "/prometheus/api/v1/rules", ask{}), "--access does not")
	})
}
