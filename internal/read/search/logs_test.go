package search

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/read/readtest"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/tabletest"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/attribute"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/match"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/records"
)

func collect(into *[]Log) Deliver {
	return func(logs []Log) error {
		*into = append(*into, logs...)
		return nil
	}
}

func bodiesOf(logs []Log) (found []string) {
	for _, log := range logs {
		found = append(found, log.Body)
	}
	return found
}

func bodies(t testing.TB, from records.Table, q LogQuery) []string {
	var logs []Log
	require.NoError(t, Logs(t.Context(), from, q, collect(&logs)))
	return bodiesOf(logs)
}

func TestEachConditionFindsItsLogsInEverySchemaAndFormat(t *testing.T) {
	logs := logsOf(t,
		sent{body: "paid", service: "shop", severity: 9, level: "ERROR", attributes: map[string]any{"n": 7}},
		sent{body: "declined", service: "shop", after: time.Second, severity: 17, trace: 5,
			attributes: map[string]any{"cause": "Gateway TIMEOUT", "zone": "south"}},
		sent{body: "timeout", service: "cart", after: 2 * time.Second, level: "Warning"},
		sent{body: "ΟΔΟΣ", service: "cart", after: 3 * time.Second})
	cases := []struct {
		query LogQuery
		want  string
	}{
		{LogQuery{}, "paid declined timeout ΟΔΟΣ"},
		{LogQuery{Limit: 2}, "timeout ΟΔΟΣ"},
		{LogQuery{Services: []string{"shop"}, Limit: 9}, "paid declined"},
		{LogQuery{Severity: records.LevelWarn}, "declined timeout"},
		{LogQuery{Severity: records.LevelError}, "declined"},
		{LogQuery{Texts: []string{"timeOut"}}, "declined timeout"},
		{LogQuery{Texts: []string{"οδος"}}, "ΟΔΟΣ"},
		{LogQuery{Texts: []string{"cause"}}, ""},
		{LogQuery{Attributes: having(t, "zone=south", "zone=west")}, "declined"},
		{LogQuery{Services: []string{"cart", "shop"}, Texts: []string{"TIME", "gateway"}}, "declined"},
		{LogQuery{Attributes: having(t, "zone=north", "n>6")}, "paid"},
		{LogQuery{Attributes: having(t, "cause=south")}, ""},
		{LogQuery{Period: table.Period{Since: noon.Add(time.Second), Until: noon.Add(2 * time.Second)}}, "declined"},
	}
	for _, schema := range []string{"otel", "spotflow", "keboola", "pinot"} {
		for _, format := range []table.Format{table.Delta, table.Hive} {
			root := tabletest.Memory()
			readtest.Commit(t, root, format.Ref("logs"), schema, logs)
			for _, c := range cases {
				found := bodies(t, open(t, root, "logs"), c.query)
				require.Equal(t, c.want, strings.Join(found, " "), "%s %s %+v", schema, format, c.query)
			}
		}
	}
}

func TestALogHasAllItsParts(t *testing.T) {
	root := tabletest.Memory()
	commitLogs(t, root, table.Delta, sent{body: "other"},
		sent{body: "b", service: "s", after: 1234, severity: 18, trace: 5, attributes: map[string]any{"zone": "z"}})
	id := strings.Repeat("0", 31) + "5"
	var logs []Log
	require.NoError(t, Logs(t.Context(), open(t, root, "logs"), LogQuery{TraceIDs: []string{id}}, collect(&logs)))
	require.Len(t, logs, 1)
	logs[0].Place = records.Place{Time: logs[0].Time}
	require.Equal(t, Log{
		Place: records.Place{Time: noon.Add(1234)}, Service: "s", Level: "ERROR2", Severity: 18, Body: "b", TraceID: id,
		Attributes: attribute.List{{Key: "service.name", Value: "s"}, {Key: "zone", Value: "z"}},
	}, logs[0])
}

func TestATableOfSeveralSignalsGivesEachSearchItsOwn(t *testing.T) {
	for _, schema := range []string{"otel", "keboola"} {
		root := tabletest.Memory()
		readtest.Commit(t, root, table.Delta.Ref("all"), schema,
			logsOf(t, sent{body: "log", level: "Error", trace: 1}), spansOf(sentSpan{trace: 1, name: "span"}))
		require.Equal(t, []string{"log"}, bodies(t, open(t, root, "all"), LogQuery{}), schema)
		require.Equal(t, []string{"1 /span at 0s for 0s, 1 spans, 0 errors"},
			describe(t, open(t, root, "all"), TraceQuery{}), schema)
	}
}

func TestAnyLimitGivesTheEndOfTheWholeResult(t *testing.T) {
	random, root := rand.New(rand.NewPCG(1, 2)), tabletest.Memory()
	var all []sent
	for file := range 30 {
		var logs []sent
		for i := range 20 {
			minute := time.Duration(file*60+random.IntN(300)) * time.Minute
			logs = append(logs, sent{body: fmt.Sprint(file, "/", i), after: minute + time.Duration(len(all)+i)})
		}
		commitLogs(t, root, table.Delta, logs...)
		all = append(all, logs...)
	}
	slices.SortFunc(all, func(a, b sent) int { return cmp.Compare(a.after, b.after) })
	var want []string
	for _, log := range all {
		want = append(want, log.body)
	}
	logs := open(t, root, "logs")
	require.Equal(t, want, bodies(t, logs, LogQuery{}))
	for _, limit := range []int{1, 7, 100, 599, 600, 601} {
		require.Equal(t, want[max(len(want)-limit, 0):], bodies(t, logs, LogQuery{Limit: limit}), limit)
	}
}

func TestLogsOfOneTimeKeepTheirOrder(t *testing.T) {
	root := tabletest.Memory()
	commitLogs(t, root, table.Delta, sent{body: "c"}, sent{body: "a"}, sent{body: "b"})
	require.Equal(t, []string{"c", "a", "b"}, bodies(t, open(t, root, "logs"), LogQuery{}))
	require.Equal(t, []string{"a", "b"}, bodies(t, open(t, root, "logs"), LogQuery{Limit: 2}))
}

func TestTheNewestLogsTakeOnlyTheNewestFiles(t *testing.T) {
	root := readtest.NewBucket()
	for _, minute := range rand.New(rand.NewPCG(1, 2)).Perm(60) {
		commitLogs(t, root, table.Delta, sent{body: fmt.Sprint(minute), after: time.Duration(minute) * time.Minute})
	}
	require.Equal(t, []string{"57", "58", "59"}, bodies(t, open(t, root, "logs"), LogQuery{Limit: 3}))
	require.LessOrEqual(t, root.FilesRead(), 4)
}

func TestWithoutALimitLogsAreDeliveredAsTheyAreRead(t *testing.T) {
	root := tabletest.Memory()
	for file := range 3 {
		var logs []sent
		for i := range 100 {
			logs = append(logs, sent{body: fmt.Sprint(file*100 + i), after: time.Duration(file*100+i) * time.Second})
		}
		commitLogs(t, root, table.Delta, logs...)
	}
	search, err := newLogSearch(open(t, root, "logs"), LogQuery{})
	require.NoError(t, err)
	for _, mostHeld := range []int{mostHeldBytes, 4000} {
		var stream *inOrder
		var found []Log
		stream = search.inOrder(func(logs []Log) error {
			require.LessOrEqual(t, len(logs), 100)
			require.LessOrEqual(t, stream.heldBytes, mostHeld)
			return collect(&found)(logs)
		})
		stream.mostHeld = mostHeld
		require.NoError(t, stream.run(t.Context()))
		require.Len(t, found, 300)
		require.True(t, slices.IsSortedFunc(found, func(a, b Log) int { return a.Time.Compare(b.Time) }))
	}
}

func TestLogsThatOverlapBeyondTheMemoryComeWholeAndInOrder(t *testing.T) {
	random, root := rand.New(rand.NewPCG(1, 2)), tabletest.Memory()
	for file := range 6 {
		var logs []sent
		for i := range 200 { // Many share a time, and the last files lie apart from the first.
			after := time.Duration(file/3*100+random.IntN(50))*time.Second + 7
			logs = append(logs, sent{body: fmt.Sprint(file, "/", i), after: after, service: "s", severity: 9, trace: 1})
		}
		commitLogs(t, root, table.Delta, logs...)
	}
	logs := open(t, root, "logs")
	var want []Log
	require.NoError(t, Logs(t.Context(), logs, LogQuery{Limit: 1200}, collect(&want)))
	require.Len(t, want, 1200)
	search, err := newLogSearch(logs, LogQuery{})
	require.NoError(t, err)
	for _, mostHeld := range []int{1, 10_000, 100_000} {
		var found []Log
		stream := search.inOrder(collect(&found))
		stream.mostHeld = mostHeld
		require.NoError(t, stream.run(t.Context()))
		require.Equal(t, want, found, mostHeld)
		require.Nil(t, stream.spilled.file)
	}
}

func having(t *testing.T, attributes ...string) (c match.Condition) {
	for _, typed := range attributes {
		require.NoError(t, c.AddAttribute(typed))
	}
	return c
}

func TestALogThatWasParsedFromTextIsFoundByItsAttributes(t *testing.T) {
	const id = "0000000000000000000000000000000a"
	logs := logsOf(t,
		sent{body: "parsed", attributes: map[string]any{"level": "warning", "traceId": "A", "m": []any{`C:\dir`}}},
		sent{body: "own", severity: 9, trace: 5, attributes: map[string]any{"level": "error", "trace_id": id}})
	for _, schema := range []string{"otel", "keboola", "pinot"} { // The logs of spotflow have no trace id of their own.
		root := tabletest.Memory()
		readtest.Commit(t, root, table.Delta.Ref("logs"), schema, logs)
		for _, q := range []LogQuery{{Severity: records.LevelWarn}, {TraceIDs: []string{id}},
			{Texts: []string{`c:\d`}}} {
			require.Equal(t, []string{"parsed"}, bodies(t, open(t, root, "logs"), q), schema)
		}
	}
}
