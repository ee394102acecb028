// Package rowstest stores requests as ingest would, for the tests of the packages that change or measure their rows.
package rowstest

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/tabletest"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rows"
)

// Table is a table as some collector's settings declare it.
type Table struct {
	Root store.Store
	Ref  table.Ref
	// Schema is otel by default. With NoSchema, the table has only the Further columns and its date.
	Schema  string
	Further []rows.Column
	// Ingested is today by default.
	Ingested vector.Day
}

// NoSchema is the Schema of a mapping.
const NoSchema = "none"

// With returns the table with more columns.
func (d Table) With(columns ...rows.Column) Table {
	d.Further = slices.Concat(d.Further, columns)
	return d
}

// Layout returns the table's layout for a signal.
func (d Table) Layout(t testing.TB, signal request.Signal) *rows.Layout {
	t.Helper()
	columns := []rows.Column{rows.Date}
	var schema rows.Schema
	if d.Schema != NoSchema {
		var err error
		schema, err = rows.SchemaNamed(cmp.Or(d.Schema, "otel"))
		require.NoError(t, err)
		columns = schema.Columns(signal, nil)
	}
	bySignal := map[request.Signal][]rows.Column{signal: slices.Concat(columns, d.Further)}
	layout, err := rows.NewLayout(rows.RolesFromNames(bySignal), schema.Lacks)
	require.NoError(t, err)
	return layout
}

// Convert returns the rows of some requests of one signal, and their columns.
func (d Table) Convert(t testing.TB, requests ...*request.Request) (*arrow.Schema, arrow.RecordBatch) {
	t.Helper()
	layout := d.Layout(t, requests[0].Signal)
	converter := rows.NewConverter(layout, func(rows.Problem) {})
	for _, r := range requests {
		require.NoError(t, r.Check())
		converter.Append(r, 0, math.MaxInt)
	}
	return layout.Schema, converter.Batch()
}

// Commit adds some requests of one signal, in one commit.
func (d Table) Commit(t testing.TB, requests ...*request.Request) {
	t.Helper()
	schema, batch := d.Convert(t, requests...)
	tabletest.Commit(t, d.Root, d.Ref, cmp.Or(d.Ingested, vector.DayOf(time.Now())), schema, batch)
}

// Noon is the event time of Logs.
var Noon = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

// Logs returns a request with a log for each line: its body, and then its attributes as key=value.
func Logs(lines ...string) *request.Request { return LogsAt(Noon, lines...) }

// LogsAt is Logs with another event time.
func LogsAt(moment time.Time, lines ...string) *request.Request {
	r := request.New(request.Logs)
	r.Envelope = request.NewEnvelope()
	at := r.AppendScope("", "")
	for _, line := range lines {
		words := strings.Fields(line)
		at.AppendEmpty()
		at.Log.SetTimestamp(pcommon.NewTimestampFromTime(moment))
		at.Log.Body().SetStr(words[0])
		for _, pair := range words[1:] {
			key, value, _ := strings.Cut(pair, "=")
			at.Attributes.PutStr(key, value)
		}
	}
	return r
}
