// Package readtest puts requests in tables, for the tests of the packages that read them.
package readtest

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/tabletest"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rows"
)

// Commit adds requests to a table that has one of the schemas.
func Commit(t testing.TB, root store.Store, ref table.Ref, schemaName string, requests ...*request.Request) {
	t.Helper()
	CommitAs(t, "test", root, ref, schemaName, requests...)
}

// CommitAs is Commit for a writer of some name.
func CommitAs(
	t testing.TB, writer string, root store.Store, ref table.Ref, schemaName string, requests ...*request.Request,
) {
	t.Helper()
	schema, err := rows.SchemaNamed(schemaName)
	require.NoError(t, err)
	columns := map[request.Signal][]rows.Column{}
	for _, r := range requests {
		columns[r.Signal] = schema.Columns(r.Signal, nil)
	}
	layout, err := rows.NewLayout(columns, schema.Lacks)
	require.NoError(t, err)
	converter := rows.NewConverter(layout, func(rows.Problem) {})
	for _, r := range requests {
		require.NoError(t, r.Check())
		converter.Append(r, 0, math.MaxInt)
	}
	tabletest.CommitAs(t, writer, root, ref, vector.DayOf(time.Now()), layout.Schema, converter.Batch())
}
