package restore_test

import (
	"bytes"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/datafile"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/restore"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rows"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/sample"
)

func otelLayout(t *testing.T, signals ...request.Signal) *rows.Layout {
	columns := map[request.Signal][]rows.Column{}
	for _, signal := range signals {
		columns[signal] = rows.Schemas[0].Columns(signal, nil)
	}
	layout, err := rows.NewLayout(columns, nil)
	require.NoError(t, err)
	return layout
}

// roundTrip converts requests in chunks of limit bytes, writes them as Parquet, and rebuilds what reads back.
func roundTrip(t *testing.T, layout *rows.Layout, limit int, requests ...*request.Request) []*request.Request {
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
	rebuilder := restore.NewRebuilder()
	require.NoError(t, reader.Scan(t.Context(), layout.Schema, func(batch arrow.RecordBatch, _ int64) error {
		rebuilder.Use(batch)
		for i := range int(batch.NumRows()) {
			require.NoError(t, rebuilder.Add(i))
		}
		return nil
	}))
	return rebuilder.Take()
}

func TestRandomTelemetryComesBackExactly(t *testing.T) {
	layout := otelLayout(t, request.Signals...)
	for seed := range uint64(120) {
		rng := rand.New(rand.NewPCG(seed, 1))
		oddness := []float64{0, 0.01, 0.2}[seed%3]
		var requests []*request.Request
		for range 6 {
			requests = append(requests, sample.Random(rng, request.Signals[rng.IntN(3)], oddness))
		}
		limit := []int{1 << 30, 40 << 10}[rng.IntN(2)]
		want, got := sample.Records(requests...), sample.Records(roundTrip(t, layout, limit, requests...)...)
		require.Len(t, got, len(want))
		for i := range want {
			require.Equal(t, want[i], got[i], "seed %d", seed)
		}
	}
}

// A field that OTLP gains shows up here as soon as the definitions are updated.
func TestEveryFieldOfOTLPComesBack(t *testing.T) {
	for _, signal := range request.Signals {
		layout, fields := otelLayout(t, signal), sample.EachField(signal)
		require.Greater(t, len(fields), 50)
		for path, r := range fields {
			require.Equal(t, 1, r.Records(), path)
			require.Equal(t, sample.Records(r), sample.Records(roundTrip(t, layout, math.MaxInt, r)...), path)
		}
	}
}

func TestRowsOfOneResourceShareIt(t *testing.T) {
	r := request.New(request.Logs)
	for _, host := range []string{"a", "b", "a"} {
		at := r.AppendScope("", "")
		at.Resource.Attributes().PutStr("host", host)
		at.AppendEmpty()
	}
	resources := roundTrip(t, otelLayout(t, request.Logs), math.MaxInt, r)[0].Logs.ResourceLogs()
	require.Equal(t, 2, resources.Len())
	require.Equal(t, 2, resources.At(0).ScopeLogs().At(0).LogRecords().Len())
}

func TestARowThatCannotBeRebuiltIsRefused(t *testing.T) {
	type row struct {
		Severity *int64 `json:"otel_severity_number"`
		Scope    string `json:"otel_restore_scope,omitempty"`
		Restore  string `json:"otel_restore,omitempty"`
	}
	level := new(int64(9))
	for name, c := range map[string]struct {
		row
		want string
	}{
		"of another schema":     {row{Severity: level}, "only rows of the otel schema"},
		"of no known signal":    {row{Scope: `{"v":1}`}, "only rows of the otel schema"},
		"of a newer format":     {row{Severity: level, Scope: `{"v":2}`}, "newer Lakehouse"},
		"with a lost attribute": {row{Severity: level, Scope: `{"v":1,"resource":"s"}`}, "do not fit the row"},
		"with a lost body":      {row{Severity: level, Scope: `{"v":1}`, Restore: "s"}, "a type has no value"},
	} {
		var batch vector.Structs[row]
		batch.Add(&c.row)
		rebuilder := restore.NewRebuilder()
		rebuilder.Use(batch.Take())
		require.ErrorContains(t, rebuilder.Add(0), c.want, name)
	}
}
