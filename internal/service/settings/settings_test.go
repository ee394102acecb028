package settings

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/confmap"
)

func TestSizesAndTheIntervalsDefault(t *testing.T) {
	lake := Default()
	require.NoError(t, confmap.NewFromStringMap(map[string]any{
		"ack": "Commit", "commit::size": 100, "journal::max_size": "1.5 GiB", "upkeep::target_file_size": "2mb",
	}).Unmarshal(&lake))
	require.Equal(t, Size(100), lake.Commit.Size)
	require.Equal(t, Size(3<<29), lake.Journal.MaxSize)
	require.Equal(t, Size(2e6), lake.Upkeep.TargetFileSize)
	require.Equal(t, time.Second, lake.CommitInterval())
}

func TestKeboolasSpellingsAreTaken(t *testing.T) {
	var table Table
	require.NoError(t, confmap.NewFromStringMap(map[string]any{
		"allowedSignals": []any{"logs"}, "columns": []any{map[string]any{"defaultValue": "none"}},
	}).Unmarshal(&table))
	require.Equal(t, Table{Signals: []string{"logs"}, Columns: []Column{{DefaultValue: "none"}}}, table)
}
