package mirrors_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/cli/mirrors"
	"github.com/otel-lakehouse/lakehouse/internal/jobs/iceberg"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/storage/vfs"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/tabletest"
)

func TestUpdateBeginsNoMirrorAndLevelsOneThatExists(t *testing.T) {
	ctx, root, ref := t.Context(), store.Local(vfs.OS, t.TempDir()), table.Delta.Ref("events")
	tabletest.CommitNames(t, root, ref, "a")
	require.NoError(t, mirrors.Update(ctx, root, ref))
	_, err := iceberg.New(root, ref).Status(ctx)
	require.ErrorIs(t, err, iceberg.ErrNoMirror)

	before, err := mirrors.Publish(ctx, iceberg.New(root, ref), nil, nil)
	require.NoError(t, err)
	tabletest.CommitNames(t, root, ref, "b")
	require.NoError(t, mirrors.Update(ctx, root, table.Hive.Ref("events")))
	after, err := iceberg.New(root, ref).Status(ctx)
	require.NoError(t, err)
	require.Equal(t, before, after, "an archive of the same name is another table")

	require.NoError(t, mirrors.Update(ctx, root, ref))
	after, err = iceberg.New(root, ref).Status(ctx)
	require.NoError(t, err)
	require.Equal(t, tabletest.Open(t, root, "events").Version, after.DeltaVersion)
}

func TestAnArchiveIsNoCandidate(t *testing.T) {
	root := tabletest.Memory()
	tabletest.CommitNames(t, root, table.Delta.Ref("hot"), "a")
	tabletest.CommitNames(t, root, table.Hive.Ref("cold"), "a")
	folders, err := mirrors.Candidates(t.Context(), root)
	require.NoError(t, err)
	require.Equal(t, []string{"hot"}, folders)
}
