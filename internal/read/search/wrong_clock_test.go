package search

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/read/readtest"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/tabletest"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rows"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rowstest"
)

var (
	afterBoot = time.Unix(93, 0).UTC()
	farAhead  = noon.AddDate(14, 0, 0)
)

func acceptedAtNoon(r *request.Request) *request.Request {
	r.Time = noon
	return r
}

func TestALogWithAWrongClockIsFoundWhenItArrived(t *testing.T) {
	for _, schema := range rows.Schemas {
		for _, format := range []table.Format{table.Delta, table.Hive} {
			logs := rowstest.Table{Root: tabletest.Memory(), Ref: format.Ref("logs"), Schema: schema.Name}
			logs.Commit(t, acceptedAtNoon(rowstest.LogsAt(afterBoot, "uptime")),
				acceptedAtNoon(rowstest.LogsAt(farAhead, "ahead")))
			logs.Commit(t, acceptedAtNoon(rowstest.LogsAt(noon.Add(time.Hour), "newest")))
			logs.Commit(t, acceptedAtNoon(rowstest.LogsAt(noon.AddDate(0, 0, -1), "yesterday")))
			opened := open(t, logs.Root, "logs")

			around := table.Period{Since: noon.Add(-time.Minute), Until: noon.Add(time.Minute)}
			require.Equal(t, []string{"uptime", "ahead"}, bodies(t, opened, LogQuery{Period: around}), schema.Name)
			require.Equal(t, []string{"newest"}, bodies(t, opened, LogQuery{Limit: 1}), schema.Name)
			require.Equal(t, []string{"uptime", "ahead", "newest"}, bodies(t, opened, LogQuery{Limit: 3}), schema.Name)
			for _, never := range []table.Period{{Until: noon.AddDate(-1, 0, 0)}, {Since: noon.AddDate(1, 0, 0)}} {
				require.Empty(t, bodies(t, opened, LogQuery{Period: never}), schema.Name)
			}
		}
	}
}

// Earlier releases believed every time, and dated the row by it.
func TestARowThatWasDatedByAWrongClockIsStillFoundThere(t *testing.T) {
	for _, moment := range []time.Time{afterBoot, farAhead} {
		var columns []rows.Column
		for _, c := range rows.Schemas[1].Columns(request.Logs, nil) {
			if c.Name == rows.DateColumn {
				c.Fill = func(_ *rows.Row, cell *vector.Column) { cell.SetInt(int32(vector.DayOf(moment))) }
			}
			columns = append(columns, c)
		}
		layout, err := rows.NewLayout(map[request.Signal][]rows.Column{request.Logs: columns}, nil)
		require.NoError(t, err)
		converter, root := rows.NewConverter(layout, func(rows.Problem) {}), tabletest.Memory()
		converter.Append(acceptedAtNoon(rowstest.LogsAt(moment, "old")), 0, 1<<20)
		tabletest.Commit(t, root, table.Delta.Ref("logs"), vector.DayOf(noon), layout.Schema, converter.Batch())

		then := table.Period{Since: moment.Add(-time.Second), Until: moment.Add(time.Second)}
		require.Equal(t, []string{"old"}, bodies(t, open(t, root, "logs"), LogQuery{Period: then}))
		require.Equal(t, []string{"old"}, bodies(t, open(t, root, "logs"), LogQuery{Limit: 1}))
	}
}

func TestASpanWithAWrongClockKeepsItsDuration(t *testing.T) {
	for _, schema := range rows.Schemas {
		for _, start := range []time.Time{afterBoot, farAhead} {
			at, root := request.New(request.Traces).AppendScope("", ""), tabletest.Memory()
			at.AppendEmpty()
			at.Span.SetTraceID(pcommon.TraceID{1})
			at.Span.SetStartTimestamp(pcommon.NewTimestampFromTime(start))
			at.Span.SetEndTimestamp(pcommon.NewTimestampFromTime(start.Add(3 * time.Second)))
			readtest.Commit(t, root, table.Delta.Ref("traces"), schema.Name, acceptedAtNoon(at.Request))

			query := TraceQuery{Period: table.Period{Since: noon.Add(-time.Hour)}, MinDuration: time.Second}
			found, err := Traces(t.Context(), open(t, root, "traces"), query)
			require.NoError(t, err)
			require.Len(t, found, 1, schema.Name)
			require.Equal(t, 3*time.Second, found[0].Duration(), schema.Name)
			require.Equal(t, vector.DayOf(noon), vector.DayOf(found[0].Start), schema.Name)
		}
	}
}
