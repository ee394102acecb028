package upkeep

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/tabletest"
)

func TestRepairTakesOutOnlyTheMissingFiles(t *testing.T) {
	s := tabletest.Memory()
	tabletest.Append(t, s, "t", row{1, "kept"}, row{2, "lost"}, row{2, "lost too"}, row{3, "damaged"})
	snapshot := tabletest.Open(t, s, "t")
	for _, f := range snapshot.Files {
		switch f.Partition("otel_date") {
		case "1970-01-03":
			require.NoError(t, snapshot.Store.Delete(t.Context(), f.Key))
		case "1970-01-04":
			require.NoError(t, snapshot.Store.Put(t.Context(), f.Key, store.Bytes([]byte("x"))))
		}
	}
	faults, err := Verify(t.Context(), snapshot, nil)
	require.NoError(t, err)
	require.Len(t, faults, 2)

	removed, err := Repair(t.Context(), tableOf(s), faults)
	require.NoError(t, err)
	require.Len(t, removed, 1)
	lost, _ := removed[0].Rows()
	require.EqualValues(t, 2, lost)
	require.Len(t, tabletest.Open(t, s, "t").Files, 2)
}

func TestVerifyTellsThatAFileOfAnArchiveWasRewrittenMeanwhile(t *testing.T) {
	type named struct {
		Name string `json:"name"`
	}
	var batch vector.Structs[named]
	batch.Add(&named{"a"})
	root, ref := tabletest.Memory(), table.Hive.Ref("t")
	tabletest.Commit(t, root, ref, 0, vector.SchemaOf[named](), batch.Take())
	before := tabletest.Open(t, root, "t")
	tabletest.RewriteAll(t, root, ref)
	faults, err := Verify(t.Context(), before, nil)
	require.NoError(t, err)
	require.Equal(t, []Fault{{before.Files[0].Key, "cannot be read: " + table.ErrRewritten.Error()}}, faults)
}
