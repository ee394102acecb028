package table_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/delta"
)

// Lineages are stored, so another hash would have the archival job compare every day again.
func TestALineageIsComputedAsItWasStored(t *testing.T) {
	marked := table.File{Key: "b", Deletions: &delta.DeletionVector{StorageType: "i", PathOrInlineDv: "00000"}}
	merged := table.File{Key: "c", InputsLineage: 7}
	require.Equal(t, uint64(0x852c43344447e878), table.LineageOf(table.File{Key: "a"}, marked, merged))
}
