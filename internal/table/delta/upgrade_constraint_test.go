package delta

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestTheConstraintRaisesTheProtocolOnlyAsFarAsItNeeds(t *testing.T) {
	vectors := []string{"deletionVectors"}
	for _, c := range []struct {
		from Protocol
		to   *Protocol
	}{
		{Protocol{1, 2, nil, nil}, &Protocol{1, 3, nil, nil}},
		{Protocol{1, 4, nil, nil}, nil},
		{Protocol{3, 7, vectors, vectors}, &Protocol{3, 7, vectors, []string{"deletionVectors", "checkConstraints"}}},
		{Protocol{1, 7, nil, []string{"checkConstraints"}}, nil},
	} {
		snapshot, change := &Snapshot{Protocol: c.from}, &Change{}
		snapshot.RequireUpgrade(change)
		require.Equal(t, c.to, change.Protocol)

		snapshot.Metadata = *change.Metadata
		require.NoError(t, snapshot.CheckWritable())
		again := &Change{}
		snapshot.RequireUpgrade(again)
		require.Equal(t, &Change{}, again)

		snapshot.Metadata = snapshot.Metadata.WithProperty(upgradeConstraint, "otel_flags > 0")
		require.ErrorContains(t, snapshot.CheckWritable(), "checkConstraints")
	}
}

// Spark and delta-rs refuse a table that has reader version 3 and no list of reader features.
func TestAnEmptyListOfFeaturesIsWrittenBack(t *testing.T) {
	const before = `{"minReaderVersion":3,"minWriterVersion":7,"readerFeatures":[],"writerFeatures":[]}`
	snapshot, change := &Snapshot{}, &Change{}
	require.NoError(t, json.Unmarshal([]byte(before), &snapshot.Protocol))
	snapshot.RequireUpgrade(change)
	after, err := json.Marshal(change.Protocol)
	require.NoError(t, err)
	require.JSONEq(t, `{"minReaderVersion":3,"minWriterVersion":7,"readerFeatures":[],
		"writerFeatures":["checkConstraints"]}`, string(after))
}

func TestTheConstraintKeepsItsStoredName(t *testing.T) {
	table := NewTable(memory())
	commit(t, table, "a", map[string]string{"delta.constraints.upgrade_lakehouse_to_write_retired_positions": "true"})
	require.True(t, table.RequiresUpgrade())
	require.NoError(t, table.CheckWritable())
}

func TestACommitTellsWhetherItsReleaseKnowsTheConstraint(t *testing.T) {
	for info, isEarlier := range map[string]bool{
		`"engineInfo":"Lakehouse/0.1.0"`:                     true,
		`"engineInfo":"Lakehouse/0.3.0","lakehouseWriter":1`: false,
		`"engineInfo":"Apache-Spark/4.0.0"`:                  false,
	} {
		table := NewTable(memory())
		commit(t, table, "a", nil)
		require.Equal(t, "1", table.head.entry.Info().Text("lakehouseWriter"))
		entry := fmt.Sprintf(`{"commitInfo":{"timestamp":%d,%s}}`, time.Now().UnixMilli(), info)
		put(t, table.Store, EntryKey(1), entry)
		require.NoError(t, table.Refresh(t.Context()))
		found, err := table.HasEarlierWriter(t.Context())
		require.NoError(t, err)
		require.Equal(t, isEarlier, found, info)
	}
}
