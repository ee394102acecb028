package loki_test

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/needle/needletest"
	"github.com/otel-lakehouse/lakehouse/internal/read/readtest"
	"github.com/otel-lakehouse/lakehouse/internal/read/serve/logql"
	"github.com/otel-lakehouse/lakehouse/internal/read/serve/servetest"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
)

// labelled is a log as a query for all lines gives it.
type labelled struct {
	at     time.Time
	line   string
	labels map[string]string
}

func linesOf(t *testing.T, lake *servetest.Lake, query string, start, end time.Time) (all []labelled) {
	answer := servetest.Data[struct {
		Result []struct {
			Stream map[string]string
			Values [][2]string
		}
	}](lake, v1+"query_range", "query", query, "start", start.UnixNano(), "end", end.UnixNano(), "limit", 5000)
	for _, stream := range answer.Result {
		for _, value := range stream.Values {
			nanos, err := strconv.ParseInt(value[0], 10, 64)
			require.NoError(t, err)
			all = append(all, labelled{time.Unix(0, nanos), value[1], stream.Stream})
		}
	}
	slices.SortFunc(all, func(a, b labelled) int { return a.at.Compare(b.at) })
	return all
}

var groupNames = []string{"service_name", "zone", "zone_extracted", "user_id", "detected_level", "app"}

func someLogQL(h *readtest.Haystack) string {
	of := func(choices ...string) string { return needletest.OneOf(h.Rand, choices...) }
	straw := needletest.OneOf(h.Rand, h.Awkward...)
	zone, user := strconv.Quote(straw.Resource["zone"]), strconv.Quote(straw.Own["user.id"])
	selector := of("", "", `service_name="cart"`, `service_name=~"sh.*|ab"`, "zone="+zone, `service_name!="shop"`)
	filter := of("", of(" |= ", " |= ", " != ")+strconv.Quote(h.PartOf(straw.Body)),
		of(" |~ ", " |~ ", " !~ ")+strconv.Quote(h.Pattern(straw.Body)))
	stage := of("", "", " | user_id="+user, " | user_id="+user+" or zone="+zone, " | zone_extracted!=``",
		" | detected_level=`debug`", " | drop zone | zone=``", " | user_id="+user+" or app!=`ab`",
		" | label_format zone=user_id | zone="+user, " | label_format app=`{{.zone}}` | app="+zone, " | keep user_id",
		" | pattern `<all>` | all="+strconv.Quote(straw.Body), " | line_format `{{.user_id}}` |= "+user,
		" | json | logfmt | drop __error__, __error_details__", " |> "+strconv.Quote("<_>"+h.PartOf(straw.Body)+"<_>"))
	return "{" + selector + "}" + filter + stage
}

// passing tries a query on each log, with no help from a scan.
func passing(t *testing.T, all []labelled, query string) (kept []labelled) {
	parsed, err := logql.Parse(query)
	require.NoError(t, err)
	for _, log := range all {
		entry := logql.Entry{Line: log.line}
		for name, value := range log.labels {
			entry.Add(logql.Stream, name, value)
		}
		fails := func(f logql.LineFilter) bool { return f.Finds(log.line) == f.IsNegated }
		if parsed.Logs.Selects(entry.Labels) && !slices.ContainsFunc(parsed.Logs.LineFilters, fails) &&
			parsed.Logs.Process(&entry) {
			log.line, log.labels = entry.Line, map[string]string{}
			for _, label := range entry.Labels {
				log.labels[label.Name] = label.Value
			}
			kept = append(kept, log)
		}
	}
	return kept
}

func TestLinesAndCountsAgreeWithAPlainScan(t *testing.T) {
	h, bucket, end := readtest.NewHaystack(1, noon), readtest.NewBucket(), noon.Add(time.Minute)
	h.EachState(t, bucket, "otel", func(t *testing.T) {
		lake := servetest.New(t)
		lake.Config.Root = bucket
		all := linesOf(t, lake, "{}", noon, end)
		require.Len(t, all, len(h.All))
		for range 40 {
			query := someLogQL(h)
			if strings.HasPrefix(query, "{zone=\"\"") { // An attribute of the record's may then take the name.
				continue
			}
			want := passing(t, all, query)
			if len(want) < 500 {
				require.Equal(t, want, linesOf(t, lake, query, noon, end), query)
			}

			by := []string{needletest.OneOf(h.Rand, groupNames[0], needletest.OneOf(h.Rand, groupNames...))}
			until := needletest.OneOf(h.Rand, end, noon.Add(2*time.Second))
			counts := map[string]int{}
			for _, log := range want {
				maps.DeleteFunc(log.labels, func(name, _ string) bool { return !slices.Contains(by, name) })
				if !log.at.After(until) {
					counts[strings.TrimPrefix(fmt.Sprint(log.labels), "map")]++
				}
			}
			wanted := map[string]string{}
			for series, count := range counts {
				wanted[series] = strconv.Itoa(count)
			}
			query = fmt.Sprintf("sum by (%s) (count_over_time(%s [1h]))", by[0], query)
			require.Equal(t, wanted, lake.Series(v1+"query", "query", query, "time", until.Unix()), query)
		}
	})
}

func TestAParsedLabelIsFoundThroughItsEscapes(t *testing.T) {
	h, bucket := readtest.NewHaystack(1, noon), readtest.NewBucket()
	at := h.Requests[2].AppendScope("", "")
	add(at, time.Hour, `{"user": {"name": "J\u00fcrgen\nB\u0041r"}}`, nil)
	add(at, time.Hour, `user_name="J\xc3\xbcrgen\nB\x41r"`, nil)
	h.EachState(t, bucket, "otel", func(t *testing.T) {
		lake := servetest.New(t)
		lake.Config.Root = bucket
		for _, parser := range []string{"json", "logfmt"} {
			query := "{} | " + parser + ` | user_name="Jürgen\nBAr"`
			require.Len(t, linesOf(t, lake, query, noon, noon.Add(2*time.Hour)), 1, query)
		}
	})
}

func TestListsOfStreamsAgreeWithTheLines(t *testing.T) {
	h, bucket := readtest.NewHaystack(2, noon), readtest.NewBucket()
	want := map[string]map[string]bool{"zone": {}, "service_name": {}}
	h.EachState(t, bucket, "otel", func(t *testing.T) {
		lake := servetest.New(t)
		lake.Config.Root = bucket
		streams := map[string]bool{}
		for i, log := range linesOf(t, lake, "{}", noon, noon.Add(time.Minute)) {
			resource := h.All[i].Resource
			streams[fmt.Sprintf("%q", []string{resource["app"], log.labels["service_name"], resource["zone"]})] = true
			want["zone"][resource["zone"]], want["service_name"][log.labels["service_name"]] = true, true
		}
		require.Len(t, servetest.Data[[]map[string]string](lake, v1+"series", during()...), len(streams))
		for name, values := range want {
			delete(values, "")
			got := servetest.Data[[]string](lake, v1+"label/"+name+"/values", during()...)
			require.Equal(t, slices.Sorted(maps.Keys(values)), got)
		}
	})
}

func TestALogsOwnServiceNameIsCounted(t *testing.T) {
	h, bucket := readtest.NewHaystack(1, noon), readtest.NewBucket()
	for _, r := range h.Requests { // An unnamed service would have the attributes read anyway.
		for _, resource := range r.Logs.ResourceLogs().All() {
			resource.Resource().Attributes().PutStr("service.name", "shop")
		}
	}
	at := h.Requests[2].AppendScope("", "")
	at.Resource.Attributes().PutStr("service.name", "shop")
	add(at, time.Second, "called", attributes{"service.name": "bank"})
	h.EachState(t, bucket, "otel", func(t *testing.T) {
		lake := servetest.New(t)
		lake.Config.Root = bucket
		const query = "sum by (service_name_extracted) (count_over_time({} [1h]))"
		want := map[string]string{"[]": strconv.Itoa(len(h.All)), "[service_name_extracted:bank]": "1"}
		require.Equal(t, want, lake.Series(v1+"query", "query", query, "time", noon.Add(time.Minute).Unix()))
	})
}

func TestALabelOfSingleLogsHasNoValuesAndTakesNoMemory(t *testing.T) {
	at := servetest.Scope(request.Logs, attributes{"service.name": "shop"})
	for i := range 2000 {
		add(at, time.Second, "paid", attributes{"order": strconv.Itoa(i)})
	}
	lake := servetest.New(t, at.Request)
	lake.Config.Limits.Memory = 100 << 10
	require.Empty(t, servetest.Data[[]string](lake, v1+"label/order/values", during()...))
}

func TestAListForOneServiceDoesNotReadTheOthers(t *testing.T) {
	busy := servetest.Scope(request.Logs, attributes{"service.name": "busy"})
	for range 100 {
		add(busy, time.Second, "again", nil)
	}
	quiet := servetest.Scope(request.Logs, attributes{"service.name": "quiet"})
	add(quiet, time.Second, "once", nil)
	lake := servetest.New(t, busy.Request, quiet.Request)
	seriesOf := func(service string) []map[string]string {
		parameters := during("match[]", "{service_name=`"+service+"`}")
		return servetest.Data[[]map[string]string](lake, v1+"series", parameters...)
	}
	lake.Config.Limits.Rows = 100
	for _, service := range []string{"quiet", "busy", "quiet"} {
		require.Equal(t, []map[string]string{{"service_name": service}}, seriesOf(service))
	}
}

func TestCountsInSlidingWindowsAgreeWithCountingEachLog(t *testing.T) {
	h, bucket := readtest.NewHaystack(3, noon.Add(999*time.Nanosecond)), readtest.NewBucket()
	h.EachState(t, bucket, "otel", func(t *testing.T) {
		lake := servetest.New(t)
		lake.Config.Root = bucket
		for range 20 {
			milliseconds := func(most int) time.Duration { return time.Duration(1+h.IntN(most)) * time.Millisecond }
			start, step, window := noon.Add(milliseconds(2000)), milliseconds(900), milliseconds(1500)
			var want []string
			for at := start; !at.After(start.Add(5 * step)); at = at.Add(step) {
				isOutside := func(s readtest.Straw) bool { return !s.Time.After(at.Add(-window)) || s.Time.After(at) }
				if count := len(slices.DeleteFunc(slices.Clone(h.All), isOutside)); count > 0 {
					want = append(want, strconv.Itoa(count))
				}
			}
			query := fmt.Sprintf("sum(count_over_time({} [%dms]))", window.Milliseconds())
			got := lake.Series(v1+"query_range", "query", query, "step", fmt.Sprint(step.Milliseconds(), "ms"),
				"start", start.UnixNano(), "end", start.Add(5*step).UnixNano())
			require.Equal(t, map[string]string{"[]": strings.Join(want, " ")}, got, query)
		}
	})
}
