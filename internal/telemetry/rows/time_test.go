package rows_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rows"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rowstest"
)

func TestAWrongOrExpiredTimeIsStoredAsSentAndReported(t *testing.T) {
	noon, layout := rowstest.Noon, otelLayout(t, request.Logs)
	layout.Retention = 24 * time.Hour
	for _, c := range []struct {
		sent, dated time.Time
		problems    []string
	}{
		{noon.Add(-time.Hour), noon.Add(-time.Hour), nil},
		{noon.Add(-25 * time.Hour), noon.Add(-25 * time.Hour), []string{rows.Expired}},
		{time.Unix(0, noon.UnixMilli()), noon, []string{rows.WrongTime}},
		{noon.AddDate(14, 0, 0), noon, []string{rows.WrongTime}},
	} {
		var problems []string
		converter := rows.NewConverter(layout, func(p rows.Problem) { problems = append(problems, p.Kind) })
		r := rowstest.LogsAt(c.sent, "line")
		r.Time = noon
		converter.Append(r, 0, 1<<20)
		cell := func(name string) int64 {
			n, _ := vector.Int(vector.Named(converter.Batch(), name), 0)
			return n
		}
		require.Equal(t, c.sent.UnixNano(), cell("otel_time_unix_nano"))
		require.Equal(t, c.dated.UnixMicro(), cell("otel_timestamp"))
		require.EqualValues(t, vector.DayOf(c.dated), cell(rows.DateColumn))
		require.Equal(t, c.problems, problems)
	}
}
