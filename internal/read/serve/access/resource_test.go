package access_test

import (
	"math/rand/v2"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/otel-lakehouse/lakehouse/internal/read/readtest"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/scanner"
	"github.com/otel-lakehouse/lakehouse/internal/table/tabletest"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/records"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/sample"
)

// resourcesOf returns the text of each record's resource's attribute, or "absent".
func resourcesOf(r *request.Request, key string) (values []string) {
	var at request.Record
	at.Walk(r, func() bool {
		if value, isSet := at.Resource.Attributes().Get(key); isSet {
			values = append(values, value.AsString())
		} else {
			values = append(values, "absent")
		}
		return true
	})
	return values
}

func TestOnlyTheResourcesOwnAttributeCountsForALimit(t *testing.T) {
	seen, hidden := 0, 0
	for seed := range uint64(90) {
		random, signal := rand.New(rand.NewPCG(seed, 0)), request.Signals[seed%3]
		r := sample.Random(random, signal, 0.1)
		var at request.Record
		at.Walk(r, func() bool {
			levels := []pcommon.Map{at.Attributes, at.Scope.Attributes(), at.Resource.Attributes()}
			if team := []string{"a", "b", "c", ""}[random.IntN(4)]; team != "" {
				levels[random.IntN(len(levels))].PutStr("team", team)
			}
			return true
		})
		if r.Records() == 0 || r.Check() != nil {
			continue
		}
		root := tabletest.Memory()
		readtest.Commit(t, root, table.Hive.Ref("all"), "otel", r) // An archive keeps the rows in one file.
		converted := records.Of(tabletest.Open(t, root, "all"))
		var want, got []int64
		for row, team := range resourcesOf(r, "team") {
			if team == "a" || team == "c" {
				want = append(want, int64(row))
			}
		}
		limited := converted.Limited(records.Limit{Resource: map[string][]string{"team": {"a", "c"}}}, signal)
		// The scan asks for no column, as one for a count does.
		scan := scanner.Scan{Files: limited.Files, Columns: arrow.NewSchema(nil, nil)}
		require.NoError(t, limited.EachBatch(t.Context(), scan, func(_ arrow.RecordBatch, live []int32) error {
			for _, row := range live {
				got = append(got, int64(row))
			}
			return nil
		}))
		require.Equal(t, want, got, "seed %d", seed)
		seen, hidden = seen+len(want), hidden+r.Records()-len(want)
	}
	require.Greater(t, min(seen, hidden), 100)
}
