package table

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/expr"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
)

func TestAnotherEnginesBoundsAreTrustedOnlyAsFarAsTheyHold(t *testing.T) {
	type row struct {
		Text string    `json:"s"`
		X    float64   `json:"x"`
		Time time.Time `json:"ts"`
	}
	s := &Snapshot{Schema: vector.SchemaOf[row]()}
	foreign := File{IngestDay: NoDay, StatsJSON: `{"numRecords":2,
		"minValues":{"s":"b","x":1,"ts":"2026-01-01T00:00:00.000Z"},
		"maxValues":{"s":"m","x":2,"ts":"2026-01-01T00:00:00.001Z"}}`}
	moment := func(micros time.Duration) time.Time {
		return time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC).Add(micros * time.Microsecond)
	}
	for name, c := range map[string]struct {
		filter expr.Expr
		may    bool
	}{
		"a string that was cut short":    {expr.Compare("s", expr.Equal, "m😀"), true},
		"a string above that":            {expr.Compare("s", expr.Equal, "n"), false},
		"a string below":                 {expr.Compare("s", expr.Less, "b"), false},
		"a NaN that was passed over":     {expr.Compare("x", expr.Greater, 5.0), true},
		"a number below":                 {expr.Compare("x", expr.Less, 1.0), false},
		"a time cut to its millisecond":  {expr.Compare("ts", expr.Equal, moment(1999)), true},
		"a later time":                   {expr.Compare("ts", expr.Greater, moment(2000)), false},
		"nulls that were not counted":    {expr.IsNull("s"), true},
		"a column that the table lacks":  {expr.Compare("other", expr.Equal, "z"), true},
		"a value of some different type": {expr.Compare("s", expr.Equal, int64(1)), true},
	} {
		require.Equal(t, c.may, s.MayMatch(foreign, c.filter), name)
	}
}
