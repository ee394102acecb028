package icebergtest

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table/tabletest"
)

// RequireLevel fails unless the current snapshot of a table's mirror has exactly the table's live files.
func RequireLevel(t testing.TB, lake store.Store, name string) {
	t.Helper()
	folder := store.Sub(lake, name)
	metadata, err := Newest(t.Context(), folder)
	require.NoError(t, err)
	require.NotNil(t, metadata, "%s has no mirror", name)
	shown, err := Files(t.Context(), folder, metadata.CurrentSnapshot())
	require.NoError(t, err)
	var live []string
	for _, f := range tabletest.Open(t, lake, name).Files {
		live = append(live, f.Key)
	}
	require.ElementsMatch(t, live, shown, name)
}
