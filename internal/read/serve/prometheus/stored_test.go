package prometheus_test

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/read/serve/servetest"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/storage/vfs"
	"github.com/otel-lakehouse/lakehouse/internal/table/tabletest"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rows"
)

// The fixture is scrapes(0, 70), compacted. It is never written again.
func TestVersion1OfTheIDsAndTheirIndexIsRead(t *testing.T) {
	dir, err := filepath.Abs("testdata/series-version1")
	require.NoError(t, err)
	stored, fresh := servetest.New(t), servetest.New(t)
	stored.Config.Root, stored.Config.Limits.Rows = store.Local(vfs.OS, dir), 1
	commit(t, fresh, scrapes(0, 70))
	for _, expression := range expressions {
		require.Equal(t, askRange(fresh, expression, 0, 70), askRange(stored, expression, 0, 70), expression)
	}
	idsIn := func(root store.Store) []string {
		return slices.Compact(slices.Sorted(slices.Values(tabletest.Read(t, root, "metrics", rows.SeriesColumn))))
	}
	require.Equal(t, idsIn(fresh.Bucket), idsIn(stored.Config.Root))
}
