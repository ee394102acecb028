package search

import (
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
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/records"
)

// wantedPassages is the plain way: it marks the neighbours of each match among all the logs of its service.
func wantedPassages(all []Log, isMatch func(Log) bool, count int) (passages []string) {
	byService := map[string][]Log{}
	for _, log := range all {
		byService[log.Service] = append(byService[log.Service], log)
	}
	for _, logs := range byService {
		var bodies []string
		for i, log := range append(logs, Log{}) {
			if i < len(logs) && slices.ContainsFunc(logs[max(i-count, 0):min(i+count+1, len(logs))], isMatch) {
				bodies = append(bodies, fmt.Sprint(log.Body, isMatch(log)))
			} else if bodies != nil {
				passages, bodies = append(passages, strings.Join(bodies, " ")), nil
			}
		}
	}
	return passages
}

func TestAroundGivesTheNeighboursOfEachMatchOnce(t *testing.T) {
	for seed := range uint64(100) {
		random, root, number := rand.New(rand.NewPCG(seed, 0)), tabletest.Memory(), 0
		for range 1 + random.IntN(4) {
			logs := make([]sent, 1+random.IntN(40))
			for i := range logs { // Many have the same time, and some lie hours from the others.
				number++
				apart := []time.Duration{time.Nanosecond, 15 * time.Second, 20 * time.Minute, time.Hour}[seed%4]
				logs[i] = sent{
					body: fmt.Sprint(number, "-"), service: []string{"a", "b", ""}[random.IntN(3)],
					after: time.Duration(random.IntN(12)) * apart, severity: 9,
				}
				if random.IntN(10) == 0 {
					logs[i].severity = 17
				}
			}
			commitLogs(t, root, table.Delta, logs...)
		}
		from, count := open(t, root, "logs"), 1+random.IntN(3)
		var all, matches []Log
		require.NoError(t, Logs(t.Context(), from, LogQuery{}, collect(&all)))
		require.NoError(t, Logs(t.Context(), from, LogQuery{Severity: 17, Limit: 100}, collect(&matches)))
		passages, err := Around(t.Context(), from, matches, count, 0)
		require.NoError(t, err)
		var got []string
		for _, passage := range passages {
			var bodies []string
			for _, log := range passage {
				bodies = append(bodies, fmt.Sprint(log.Body, log.IsMatch))
			}
			got = append(got, strings.Join(bodies, " "))
		}
		isMatch := func(log Log) bool { return log.Severity == 17 }
		require.ElementsMatch(t, wantedPassages(all, isMatch, count), got, "seed %d", seed)
	}
}

func TestAnotherReplicasLogsAreNoNeighbours(t *testing.T) {
	for _, schema := range []string{"otel", "keboola"} {
		r := logsOf(t, sent{body: "own", service: "s"}, sent{body: "other", service: "s", after: 1},
			sent{body: "match", service: "s", after: 2, attributes: map[string]any{"zone": "hides the resource's"}})
		r.Logs.ResourceLogs().At(1).Resource().Attributes().PutStr("zone", "south")
		root := tabletest.Memory()
		readtest.Commit(t, root, table.Delta.Ref("logs"), schema, r)
		from := open(t, root, "logs")
		var matches []Log
		require.NoError(t, Logs(t.Context(), from, LogQuery{Patterns: []string{"m<_>h"}, Limit: 9}, collect(&matches)))
		passages, err := Around(t.Context(), from, matches, 1, 0)
		require.NoError(t, err)
		require.Len(t, passages[0], 2, schema)
		require.Equal(t, "own", passages[0][0].Body, schema)
	}
}

func TestAroundReadsNothingBetweenMatchesThatLieDaysApart(t *testing.T) {
	const day = 24 * time.Hour
	root := tabletest.Memory()
	for _, start := range []time.Duration{0, 9 * day} {
		commitLogs(t, root, table.Delta, sent{body: "before", after: start},
			sent{body: "match", after: start + 1, severity: 17}, sent{body: "after", after: start + 2})
	}
	commitLogs(t, root, table.Delta, slices.Repeat([]sent{{body: "between", after: 4 * day}}, 1000)...)
	from := open(t, root, "logs")
	var matches []Log
	require.NoError(t, Logs(t.Context(), from, LogQuery{Severity: 17, Limit: 9}, collect(&matches)))
	from.Budget = &records.Budget{Limits: records.DefaultLimits}
	passages, err := Around(t.Context(), from, matches, 2, 0)
	require.NoError(t, err)
	require.Len(t, passages, 2)
	for _, p := range passages {
		require.Len(t, p, 3)
		require.Equal(t, []string{"before", "match", "after"}, []string{p[0].Body, p[1].Body, p[2].Body})
	}
	require.Less(t, from.Budget.RowsRead, int64(1000))

	from.Budget = &records.Budget{Limits: records.Limits{Rows: 1000, Memory: 500}}
	_, err = Around(t.Context(), from, matches, 2, 0)
	require.ErrorContains(t, err, "--max-memory")
}
