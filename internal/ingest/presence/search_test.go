package presence_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/ingest/presence"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/tabletest"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rows"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rowstest"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/sample"
)

func searched(t *testing.T, in rowstest.Table, layout *rows.Layout, requests ...*request.Request) *presence.Search {
	today := map[vector.Day]bool{vector.DayOf(time.Now()): true, vector.DayOf(time.Now()) - 1: true}
	search := presence.NewSearch(tabletest.Open(t, in.Root, in.Ref.Name), layout, today)
	for _, r := range requests {
		search.Add(r)
	}
	require.NoError(t, search.Run(t.Context(), func() {}))
	return search
}

// part keeps the records whose place in the request passes a test.
func part(r *request.Request, keep func(place int) bool) *request.Request {
	place := -1
	kept := r.Filter(func(*request.Record) bool {
		place++
		return keep(place)
	})
	kept.Envelope = r.Envelope
	return kept
}

func requireSame(t *testing.T, want, got *request.Request) {
	t.Helper()
	wanted, _ := want.JSON()
	gotten, _ := got.JSON()
	require.JSONEq(t, string(wanted), string(gotten))
}

func TestExactlyTheMissingRecordsAreLacked(t *testing.T) {
	for _, schema := range rows.Schemas {
		for _, format := range []table.Format{table.Delta, table.Hive} {
			for _, signal := range request.Signals {
				t.Run(schema.Name+" "+string(format)+" "+signal.String(), func(t *testing.T) {
					in := rowstest.Table{Root: tabletest.Memory(), Ref: format.Ref("t"), Schema: schema.Name}
					layout, shop := in.Layout(t, signal), sample.NewShop(1)
					whole, halved := shop.Next(signal, 50), shop.Next(signal, 50)
					in.Commit(t, whole, part(halved, func(place int) bool { return place%2 == 0 }))

					search := searched(t, in, layout, whole, halved)
					require.True(t, search.HasAll(0))
					require.False(t, search.HasAll(1))
					left := part(halved, func(place int) bool { return place%2 == 1 })
					taken := left.Filter(func(r *request.Record) bool {
						return layout.TakesRow(&rows.Row{Record: *r})
					})
					requireSame(t, taken, search.Lacked(1, halved))
				})
			}
		}
	}
}

func TestAStoredRowAccountsForOneRecordOfItsOwnRequest(t *testing.T) {
	in := rowstest.Table{Root: tabletest.Memory(), Ref: table.Delta.Ref("t")}
	twice, another := rowstest.Logs("a", "a"), rowstest.Logs("a")
	another.Time = twice.Time.Add(1000)
	in.Commit(t, part(twice, func(place int) bool { return place == 0 }), another)

	search := searched(t, in, in.Layout(t, request.Logs), twice)
	requireSame(t, rowstest.Logs("a"), search.Lacked(0, twice))
}

func TestATableWithNoTimeIsSearchedByAllItsColumns(t *testing.T) {
	var body rows.Column
	for _, column := range rows.Schemas[0].Columns(request.Logs, nil) {
		if column.Name == "otel_body" {
			body = column
		}
	}
	in := rowstest.Table{Root: tabletest.Memory(), Ref: table.Delta.Ref("t"), Schema: rowstest.NoSchema}.With(body)
	in.Commit(t, rowstest.Logs("a"))

	layout, r := in.Layout(t, request.Logs), rowstest.Logs("a", "unwanted", "b")
	layout.Where = func(row *rows.Row) bool { return row.Log.Body().Str() != "unwanted" }
	requireSame(t, rowstest.Logs("b"), searched(t, in, layout, r).Lacked(0, r))
}

func TestRecordsThatDifferInOneCellAreToldApart(t *testing.T) {
	in, r := rowstest.Table{Root: tabletest.Memory(), Ref: table.Delta.Ref("t")}, rowstest.Logs("a", "a")
	r.Logs.ResourceLogs().At(0).ScopeLogs().At(0).LogRecords().At(1).SetEventName("second")
	in.Commit(t, part(r, func(place int) bool { return place == 1 }))
	requireSame(t, rowstest.Logs("a"), searched(t, in, in.Layout(t, request.Logs), r).Lacked(0, r))
}

func TestAColumnThatIsNewerThanTheRowsIsPassedOver(t *testing.T) {
	before, r := rowstest.Table{Root: tabletest.Memory(), Ref: table.Delta.Ref("t")}, rowstest.Logs("a user=1")
	after := before.With(rows.Promote("user", "user", vector.String))
	before.Commit(t, r)
	require.True(t, searched(t, after, after.Layout(t, request.Logs), r).HasAll(0))
	after.Commit(t, rowstest.Logs("b user=2"))
	require.True(t, searched(t, after, after.Layout(t, request.Logs), r).HasAll(0))
}

func TestRowsWithAndWithoutATimeAreFound(t *testing.T) {
	in := rowstest.Table{Root: tabletest.Memory(), Ref: table.Delta.Ref("t"), Schema: "keboola"}
	timeless, timed := rowstest.LogsAt(time.Unix(0, 0), "a"), rowstest.Logs("b")
	in.Commit(t, timeless, timed)
	require.True(t, searched(t, in, in.Layout(t, request.Logs), timeless).HasAll(0))
	both := searched(t, in, in.Layout(t, request.Logs), timeless, timed)
	require.True(t, both.HasAll(0) && both.HasAll(1))
}
