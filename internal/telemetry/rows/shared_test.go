package rows_test

import (
	"math"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rows"
)

// promotingConverter returns a converter of logs that also promotes the attribute blob, as text and as a number.
func promotingConverter(t testing.TB, schema rows.Schema, report func(rows.Problem)) *rows.Converter {
	columns := append([]rows.Column{}, schema.Columns(request.Logs, nil)...)
	columns = append(columns, rows.Promote("blob", "blob", vector.String), rows.Promote("number", "blob", vector.Long))
	layout, err := rows.NewLayout(map[request.Signal][]rows.Column{request.Logs: columns}, nil)
	require.NoError(t, err)
	return rows.NewConverter(layout, report)
}

// logsSharing returns logs whose resource has a large blob. If hide is set, every other log has one of its own.
func logsSharing(size, logs int, hide bool) *request.Request {
	r := request.New(request.Logs)
	at := r.AppendScope("", "")
	at.Resource.Attributes().PutStr("blob", strings.Repeat("x", size))
	for i := range logs {
		at.AppendEmpty()
		if hide && i%2 == 1 {
			at.Attributes.PutInt("blob", int64(i))
		}
	}
	return r
}

func TestEverySchemaHoldsASharedValueOnce(t *testing.T) {
	const size, logs = 100 << 10, 20_000
	// So many distinct values make a column's dictionary stop looking for repeats.
	distinct := request.New(request.Logs)
	at := distinct.AppendScope("", "")
	for i := range 5000 {
		at.AppendEmpty()
		at.Attributes.PutStr("blob", strconv.Itoa(i))
	}
	for _, schema := range rows.Schemas {
		problems := 0
		converter := promotingConverter(t, schema, func(rows.Problem) { problems++ })
		converter.Append(distinct, 0, math.MaxInt)
		_, done := converter.Append(logsSharing(size, logs, true), 0, 8<<20)
		require.True(t, done, schema.Name)
		require.Equal(t, logs/2, problems, "%s: each row whose blob is no number counts", schema.Name)

		batch, last := converter.Batch(), converter.Rows()-1
		require.Len(t, vector.Text(vector.Named(batch, "blob"), last-1), size)
		require.Nil(t, vector.Value(vector.Named(batch, "number"), last-1))
		require.Equal(t, "19999", vector.Text(vector.Named(batch, "blob"), last))
		require.Equal(t, int64(19999), vector.Value(vector.Named(batch, "number"), last))
	}
}

func TestAPromotedColumnFollowsTheResourceAndScope(t *testing.T) {
	r := request.New(request.Logs)
	for _, resource := range []string{"1", "2"} {
		at := r.AppendScope("", "")
		at.Resource.Attributes().PutStr("blob", resource)
		at.AppendEmpty()
		for _, scope := range []string{"3", "", "4"} {
			at.AppendResourceScope("")
			at.Scope.Attributes().PutStr("blob", scope)
			at.AppendEmpty()
		}
		at.AppendResourceScope("")
		at.AppendEmpty()
	}
	converter := promotingConverter(t, rows.Schemas[0], func(p rows.Problem) { t.Error(p) })
	converter.Append(r, 0, math.MaxInt)
	var got []any
	for i := range converter.Rows() {
		got = append(got, vector.Value(vector.Named(converter.Batch(), "blob"), i))
	}
	require.Equal(t, []any{"1", "3", nil, "4", "1", "2", "3", nil, "4", "2"}, got)
}

func TestASharedValueAboveTheLimitDoesNotMakeABatchOfEachRow(t *testing.T) {
	converter := rows.NewConverter(otelLayout(t, request.Logs), nil)
	next, done := converter.Append(logsSharing(2<<20, 1000, false), 0, 1<<20)
	require.True(t, done)
	require.Equal(t, 1000, next)
}

func BenchmarkConvertSharedValue(b *testing.B) {
	r := logsSharing(1<<20, 50_000, true)
	for _, schema := range rows.Schemas {
		b.Run(schema.Name, func(b *testing.B) {
			converter := promotingConverter(b, schema, func(rows.Problem) {})
			for b.Loop() {
				converter.Reset()
				converter.Append(r, 0, math.MaxInt)
			}
			b.ReportMetric(float64(converter.Size())/(1<<20), "MiB-of-rows")
		})
	}
}
