package upkeep

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table/delta"
)

func TestRepairTakesOutOnlyTheMissingFiles(t *testing.T) {
	s := memory()
	appendRows(t, s, row{1, "kept"}, row{2, "lost"}, row{2, "lost too"}, row{3, "damaged"})
	table, err := view(t.Context(), delta.NewTable(s))
	require.NoError(t, err)
	for _, f := range table.Files {
		switch f.Partition("otel_date") {
		case "1970-01-03":
			require.NoError(t, s.Delete(t.Context(), f.Key))
		case "1970-01-04":
			require.NoError(t, s.Put(t.Context(), f.Key, store.Bytes([]byte("x"))))
		}
	}
	faults, err := Verify(t.Context(), table, nil)
	require.NoError(t, err)
	require.Len(t, faults, 2)

	removed, err := Repair(t.Context(), delta.NewTable(s), faults)
	require.NoError(t, err)
	require.Len(t, removed, 1)
	lost, _ := removed[0].Rows()
	require.EqualValues(t, 2, lost)
	table, err = view(t.Context(), delta.NewTable(s))
	require.NoError(t, err)
	require.Len(t, table.Files, 2)
}
