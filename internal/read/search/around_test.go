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
	for seed := range uint64(25) {
		random, root, number := rand.New(rand.NewPCG(seed, 0)), tabletest.Memory(), 0
		for range 1 + random.IntN(4) {
			logs := make([]sent, 1+random.IntN(40))
			for i := range logs { // Many have the same time, and some lie hours from the others.
				number++
				apart := []time.Duration{time.Nanosecond, time.Second, time.Hour}[seed%3]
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
