package attribute

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rows"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rowstest"
)

var awkwardValues = []any{
	nil, "", "many", "200", "200.0", "007", " 7", "1e3", "0x10", "TRUE", "NaN", "-0", "9007199254740993", "\xff",
	"2026-01-01T12:00:00.123456789+01:00", "1767268800000000000", true, false, 0, -5, 1<<53 + 1, math.MaxInt64,
	1767268800000000000, 950.0, 0.5, 1e-9, 1e21, math.Inf(-1), []byte("200"), []byte{}, []any{1, "a"},
	map[string]any{"b": 1.5},
}

// Only the otel schema keeps an attribute's type, without which the text of these converts in another way.
var awkwardDoubles = []any{float64(1 << 60), float64(1<<53 + 2), 1.7672688e18, math.Copysign(0, -1), math.NaN()}

// withValues returns records that have the attribute x at random ones of the levels that a schema stores.
func withValues(t *testing.T, signal request.Signal, values []any, inScope bool) *request.Request {
	r, rng := request.New(signal), rand.New(rand.NewPCG(1, uint64(signal)))
	for range 20 * len(values) {
		at := r.AppendScope("", "")
		at.AppendEmpty()
		levels := []pcommon.Map{at.Resource.Attributes(), at.Attributes}
		if inScope {
			levels = append(levels, at.Scope.Attributes())
		}
		for _, level := range levels {
			if rng.IntN(2) == 0 {
				require.NoError(t, level.PutEmpty("x").FromRaw(values[rng.IntN(len(values))]))
			}
		}
	}
	return r
}

func cellsOf(column arrow.Array) (cells []string) {
	for row := range column.Len() {
		cells = append(cells, fmt.Sprintf("%#v", vector.Value(column, row)))
	}
	return cells
}

func TestFillingGivesWhatIngestGives(t *testing.T) {
	for _, schemaName := range []string{"otel", "spotflow", "keboola", "pinot"} {
		values := awkwardValues
		if schemaName == "otel" {
			values = slices.Concat(values, awkwardDoubles)
		}
		r := withValues(t, request.Logs, values, schemaName == "otel" || schemaName == "spotflow")
		for _, typeName := range []string{"string", "long", "double", "boolean", "timestamp"} {
			kind, _ := rows.ParseType(typeName)
			before := rowstest.Table{Schema: schemaName}
			schema, ingested := before.With(rows.Promote("x", "x", kind)).Convert(t, r)
			_, old := before.Convert(t, r)
			nulls := array.MakeArrayOfNull(memory.DefaultAllocator, kind, int(old.NumRows()))
			fields := append(old.Schema().Fields(), table.Only(schema, "x").Field(0))
			old = array.NewRecordBatch(arrow.NewSchema(fields, nil), append(old.Columns(), nulls), old.NumRows())

			filled, changed := Fill(schema)(table.File{})(old)
			require.True(t, changed)
			require.Equal(t, cellsOf(vector.Named(ingested, "x")), cellsOf(vector.Named(filled, "x")),
				"%s as %s", schemaName, typeName)
			_, changed = Fill(schema)(table.File{})(ingested)
			require.False(t, changed, "%s as %s", schemaName, typeName)
		}
	}
}

func TestFillingKeepsTheValuesThatAreThere(t *testing.T) {
	total := rows.Promote("total", "total", vector.Long)
	schema, batch := rowstest.Table{}.With(total).Convert(t, rowstest.Logs("a total=1", "b total=2", "c"))
	stored := array.NewInt64Builder(memory.DefaultAllocator)
	stored.AppendValues([]int64{7, 0, 0}, []bool{true, false, false})
	filled, _ := Fill(schema)(table.File{})(vector.WithColumn(batch, "total", stored.NewArray()))
	require.Equal(t, []string{"7", "2", "<nil>"}, cellsOf(vector.Named(filled, "total")))
}
