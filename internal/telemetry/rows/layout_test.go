package rows_test

import (
	"fmt"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/role"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rows"
)

func TestDeclaredRolesMatchThoseOfTheFirstReleasesNames(t *testing.T) {
	for _, schema := range rows.Schemas {
		for set := 1; set < 1<<len(request.Signals); set++ {
			t.Run(fmt.Sprintf("%s/%03b", schema.Name, set), func(t *testing.T) {
				columns := map[request.Signal][]rows.Column{}
				for i, signal := range request.Signals {
					if set&(1<<i) != 0 {
						columns[signal] = schema.Columns(signal, nil)
					}
				}
				layout, err := rows.NewLayout(columns, nil)
				require.NoError(t, err)
				declared := table.Without(layout.Schema, rows.SeriesColumn) // It has always had its role.
				stripped := declared.Fields()
				for i := range stripped {
					stripped[i].Metadata = arrow.Metadata{}
				}
				named := role.FromNames(arrow.NewSchema(stripped, nil))

				require.Equal(t, []string{rows.DateColumn}, role.Columns(declared, role.EventDate))
				require.Equal(t, role.SortKey(named), role.SortKey(declared))
				require.Equal(t, role.TimeSources(named), role.TimeSources(declared))
				require.Equal(t, role.LookedUp(named), role.LookedUp(declared))
				require.Equal(t, role.Unbounded(named), role.Unbounded(declared))
				for i, field := range declared.Fields() {
					require.Equal(t, role.Of(named.Field(i)), role.Of(field), field.Name)
				}
			})
		}
	}
}

func TestOnlyAMappingGetsRolesFromNames(t *testing.T) {
	columns := map[request.Signal][]rows.Column{
		request.Logs: {rows.Promote("trace_id", "id", vector.String), rows.Date},
	}
	promoted, err := rows.NewLayout(columns, nil)
	require.NoError(t, err)
	require.Empty(t, role.LookedUp(promoted.Schema))

	mapped, err := rows.NewLayout(rows.RolesFromNames(columns), nil)
	require.NoError(t, err)
	require.Equal(t, []string{"trace_id"}, role.LookedUp(mapped.Schema))
	require.True(t, role.Has(mapped.Schema, role.EventDate))
}
