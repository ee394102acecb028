package iceberg

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/jobs/iceberg/icebergtest"
	"github.com/otel-lakehouse/lakehouse/internal/table"
)

func TestAPurgeKeepsOnlyANewSnapshotsManifestsAndACatalogGetsThatOne(t *testing.T) {
	l := newLake(t)
	c, server := registered(l)
	l.append(1, "b")
	l.merge()
	l.publish()
	inCatalog, err := l.mirror.Purge(t.Context(), func(ctx context.Context) error { return c.Update(ctx, l.mirror) })
	require.NoError(t, err)
	require.True(t, inCatalog)

	ours := l.check()
	require.Len(t, ours.Snapshots(), 1)
	require.Equal(t, ours.Snapshots(), server.metadata.Snapshots())
	files, err := icebergtest.Files(t.Context(), l.folder, server.metadata.CurrentSnapshot())
	require.NoError(t, err)
	require.Len(t, files, 1)
	objects, err := l.folder.List(t.Context(), table.MirrorFolder, false)
	require.NoError(t, err)
	for _, object := range objects {
		if strings.HasSuffix(object.Key, ".avro") {
			require.Contains(t, object.Key, fmt.Sprint(ours.CurrentSnapshot().SnapshotID))
		}
	}
}
