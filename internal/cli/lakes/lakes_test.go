package lakes_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/cli/lakes"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/storage/vfs"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/tabletest"
)

// lakeOfThree has the Delta tables a and b, and the archive c.
func lakeOfThree(t *testing.T) string {
	dir := t.TempDir()
	for _, ref := range []table.Ref{table.Delta.Ref("a"), table.Delta.Ref("b"), table.Hive.Ref("c")} {
		tabletest.CommitNames(t, store.Local(vfs.OS, dir), ref, "x")
	}
	return dir
}

func TestOpenSaysWhyAPlaceIsNoLake(t *testing.T) {
	var opener lakes.Opener
	dir := lakeOfThree(t)
	_, err := opener.Open(t.Context(), "ftp://x")
	require.ErrorAs(t, err, new(lakes.AddressError))
	_, err = opener.Open(t.Context(), filepath.Join(dir, "absent"))
	require.ErrorIs(t, err, lakes.ErrNoFolder)
	_, err = opener.Open(t.Context(), filepath.Join(dir, "a"))
	require.ErrorContains(t, err, "is a table; name the lake")
}

func TestALakeWithoutTablesIsToldOfOnce(t *testing.T) {
	empty, other := t.TempDir(), t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(other, "photos"), 0o700))
	for _, dir := range []string{empty, other} {
		told := 0
		opener := lakes.Opener{NoTables: func(string) { told++ }}
		require.NoError(t, opener.EachRef(t.Context(), dir, nil, nil))
		require.Equal(t, 1, told)
	}
}

func TestATableThatFailsStopsNoOther(t *testing.T) {
	var visited []string
	broken := errors.New("broken")
	err := lakes.Opener{}.EachSnapshot(t.Context(), lakeOfThree(t), nil, func(_ store.Store, s *table.Snapshot) error {
		visited = append(visited, s.Name)
		return broken
	})
	require.ErrorIs(t, err, broken)
	require.Equal(t, []string{"a", "b", "c"}, visited)
}

func TestEachVersionedPassesOverArchivesAndNamesTheTableAtFault(t *testing.T) {
	fail := func(store.Store, table.Ref, table.Versioned) error { return errors.New("broken") }
	err := lakes.Opener{}.EachVersioned(t.Context(), lakeOfThree(t), []string{"b", "c"}, 0, fail)
	require.EqualError(t, err, "table b: broken")
}
