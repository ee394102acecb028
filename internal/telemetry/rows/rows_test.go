package rows_test

import (
	"bytes"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/columnartest"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/datafile"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rows"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/sample"
)

func otelLayout(t testing.TB, signals ...request.Signal) *rows.Layout {
	columns := map[request.Signal][]rows.Column{}
	for _, signal := range signals {
		columns[signal] = rows.Schemas[0].Columns(signal, nil)
	}
	layout, err := rows.NewLayout(columns, nil)
	require.NoError(t, err)
	return layout
}

// store converts requests in chunks of limit bytes, writes them as Parquet, and visits what reads back.
func store(t *testing.T, layout *rows.Layout, limit int, requests []*request.Request, visit func(arrow.RecordBatch)) {
	var file bytes.Buffer
	w, err := datafile.NewWriter(&file, layout.Schema, datafile.Options{})
	require.NoError(t, err)
	converter := rows.NewConverter(layout, func(p rows.Problem) { require.Equal(t, rows.WrongTime, p.Kind) })
	for _, r := range requests {
		for skip, done := converter.Append(r, 0, limit); !done; skip, done = converter.Append(r, skip, limit) {
			require.NoError(t, w.Write(converter.Batch(), nil))
			converter.Reset()
		}
	}
	require.NoError(t, w.Write(converter.Batch(), nil))
	require.NoError(t, w.Close(nil))
	reader, err := datafile.Open(bytes.NewReader(file.Bytes()))
	require.NoError(t, err)
	require.NoError(t, reader.Scan(t.Context(), layout.Schema, func(batch arrow.RecordBatch, _ int64) error {
		columnartest.RequireValid(t, batch)
		visit(batch)
		return nil
	}))
}

func randomRequests(seed uint64, signals ...request.Signal) (requests []*request.Request, limit int) {
	rng := rand.New(rand.NewPCG(seed, 1))
	for range 6 {
		oddness := []float64{0, 0.01, 0.2}[seed%3]
		requests = append(requests, sample.Random(rng, signals[rng.IntN(len(signals))], oddness))
	}
	return requests, []int{1 << 30, 40 << 10}[rng.IntN(2)]
}

func TestRowsMatchTheReference(t *testing.T) {
	for _, signal := range request.Signals {
		layout, compared := otelLayout(t, signal), 0
		for seed := range uint64(45) {
			requests, limit := randomRequests(seed, signal)
			var want, got []any
			for _, r := range requests {
				var record request.Record
				record.Walk(r, func() bool {
					cells := reference(&record)
					if signal == request.Metrics {
						cells[rows.SeriesColumn] = rows.SeriesID(&record)
					}
					want = append(want, canonical(cells))
					return true
				})
			}
			store(t, layout, limit, requests, func(batch arrow.RecordBatch) {
				for i := range int(batch.NumRows()) {
					cells := row{}
					for at, column := range batch.Columns() {
						cells[batch.ColumnName(at)] = vector.Value(column, i)
					}
					start, end := vector.Named(batch, rows.AttributesColumn).(*array.Map).ValueOffsets(i)
					require.Len(t, cells[rows.AttributesColumn], int(end-start), "a key stands twice")
					got = append(got, canonical(cells))
				}
			})
			require.Len(t, got, len(want))
			for i := range want {
				require.Equal(t, want[i], got[i], "%s, seed %d, row %d", signal, seed, i)
			}
			compared += len(want)
		}
		require.Greater(t, compared, 500)
	}
}

func TestEverySchemaGivesValidArrow(t *testing.T) {
	for _, schema := range rows.Schemas {
		columns := map[request.Signal][]rows.Column{}
		for _, signal := range request.Signals {
			columns[signal] = schema.Columns(signal, nil)
		}
		layout, err := rows.NewLayout(columns, schema.Lacks)
		require.NoError(t, err)
		converter := rows.NewConverter(layout, func(rows.Problem) {})
		for seed := range uint64(6) {
			converter.Reset()
			columnartest.RequireValid(t, converter.Batch())
			requests, limit := randomRequests(seed, request.Signals...)
			for _, r := range requests {
				converter.Append(r, 0, limit)
				columnartest.RequireValid(t, converter.Batch())
			}
		}
	}
}

func TestASmallRequestCannotMakeUnboundedRows(t *testing.T) {
	r := request.New(request.Logs)
	at := r.AppendScope("", "")
	for i := range 2000 {
		at.Resource.Attributes().PutInt(string(rune('一'+i)), 1)
		at.AppendEmpty()
	}
	const limit = 1 << 20
	converter, total := rows.NewConverter(otelLayout(t, request.Logs), nil), 0
	for skip, done := 0, false; !done; converter.Reset() {
		skip, done = converter.Append(r, skip, limit)
		require.Less(t, converter.Size(), limit+limit/10)
		total += converter.Rows()
	}
	require.Equal(t, 2000, total)
}

func TestConversionAllocatesPerRequestNotPerRecord(t *testing.T) {
	for _, signal := range request.Signals {
		converter, r := rows.NewConverter(otelLayout(t, signal), nil), sample.NewShop(1).Next(signal, 5000)
		allocations := testing.AllocsPerRun(5, func() {
			converter.Reset()
			converter.Append(r, 0, math.MaxInt)
		})
		require.LessOrEqual(t, allocations, 10.0, "%s: allocations for %d records", signal, converter.Rows())
	}
}

func TestValuesConvertOnlyWithoutLoss(t *testing.T) {
	text := func(s string) rows.Value { return rows.Value{Kind: rows.Text, Text: s} }
	for _, c := range []struct {
		value rows.Value
		to    arrow.Type
		want  any
	}{
		{text("200"), arrow.INT64, int64(200)},
		{text("200.0"), arrow.INT64, int64(200)},
		{text("9223372036854775808"), arrow.INT64, nil},
		{text("0x10"), arrow.INT64, nil},
		{rows.Value{Kind: rows.Double, Double: 1.5}, arrow.INT64, nil},
		{rows.Value{Kind: rows.Double, Double: 1 << 63}, arrow.INT64, nil},
		{rows.BoolValue(true), arrow.INT64, nil},
		{text("0.25"), arrow.FLOAT64, int64(math.Float64bits(0.25))},
		{text("9007199254740993"), arrow.FLOAT64, nil},
		{text("TRUE"), arrow.BOOL, int64(1)},
		{text("yes"), arrow.BOOL, nil},
		{text("2026-01-01T13:00:00+01:00"), arrow.TIMESTAMP, int64(1_767_268_800e6)},
		{rows.Value{Kind: rows.Long, Long: 1_767_268_800e9}, arrow.TIMESTAMP, int64(1_767_268_800e6)},
		{rows.Value{Kind: rows.Long, Long: 1_767_268_800}, arrow.TIMESTAMP, nil},
	} {
		got, ok := c.value.Convert(c.to)
		require.Equal(t, c.want != nil, ok, "%+v to %s", c.value, c.to)
		if ok {
			require.Equal(t, c.want, got)
		}
	}
}
