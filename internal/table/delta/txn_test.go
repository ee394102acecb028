package delta

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestBothVersionsOfATxnsDateAreRead(t *testing.T) {
	const version1 = `{"txn":{"appId":"lakehouse-old","version":7,"lastUpdated":253402214400000}}`
	const version2 = `{"txn":{"appId":"lakehouse-new","version":7,"lastUpdated":253372532025600}}`
	table, set := NewTable(memory()), time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	commit(t, table, "a", nil)
	put(t, table.Store, EntryKey(1), version1, version2)
	require.NoError(t, table.Refresh(t.Context()))

	_, isKnown := table.Txns["lakehouse-old"].TrueDate()
	require.False(t, isKnown)
	date, isKnown := table.Txns["lakehouse-new"].TrueDate()
	require.True(t, isKnown)
	require.Equal(t, set, date.UTC())
	require.Equal(t, table.Txns["lakehouse-new"], *newTxn("lakehouse-new", 7, set.UnixMilli()))
}
