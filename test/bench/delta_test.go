package main

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/storage/vfs"
	"github.com/otel-lakehouse/lakehouse/internal/table/delta"
	"github.com/otel-lakehouse/lakehouse/test/loopback"
)

func commit(b *testing.B, table *delta.Table, change *delta.Change) {
	_, err := table.Commit(b.Context(), func(*delta.Snapshot) (*delta.Change, error) { return change, nil })
	require.NoError(b, err)
}

func createTable(b *testing.B, s store.Store) *delta.Table {
	table := delta.NewTable(s)
	metadata := delta.NewMetadata(b.Context(), []string{}, nil)
	commit(b, table, &delta.Change{Metadata: &metadata})
	return table
}

// BenchmarkCommit times 100 commits from a version on and, separately, the checkpoint that they make due.
// As under compaction, the table keeps about 100 live files.
func BenchmarkCommit(b *testing.B) {
	s := &loopback.Metered{Store: store.Local(vfs.OS, b.TempDir())}
	table := createTable(b, s)
	step := func() {
		commit(b, table, &delta.Change{
			Add:    []*delta.Add{{Path: fmt.Sprint(table.Version)}},
			Remove: []*delta.Add{{Path: fmt.Sprint(table.Version - 100)}},
			Txns:   map[string]int64{"writer": table.Version},
		})
	}
	for _, version := range []int64{10, 10_000} {
		for table.Version < version {
			step()
		}
		require.NoError(b, table.CheckpointIfDue(b.Context()))
		s.Requests.Store(0)
		began := time.Now()
		for range 100 {
			step()
		}
		b.ReportMetric(time.Since(began).Seconds()*10, fmt.Sprint("ms/commit@", version))
		b.ReportMetric(float64(s.Requests.Load())/100, fmt.Sprint("requests/commit@", version))
		began = time.Now()
		require.NoError(b, table.CheckpointIfDue(b.Context()))
		b.ReportMetric(time.Since(began).Seconds()*1000, fmt.Sprint("ms/checkpoint@", version))
	}
}

func BenchmarkOpen100000Files(b *testing.B) {
	const files = 100_000
	table := createTable(b, store.Local(vfs.OS, b.TempDir()))
	for i := range files {
		padding := strings.Repeat(fmt.Sprintf(`"column":%09d,`, i), 100) // as long as a span file's statistics
		file := &delta.Add{
			Path:            fmt.Sprintf("otel_date=2026-01-01/part-%036d.zstd.parquet", i),
			PartitionValues: map[string]*string{"otel_date": new("2026-01-01")},
			Stats:           fmt.Sprintf(`{"numRecords":%d,"padding":"%s"}`, i, padding),
		}
		// The files reach the store through the checkpoint alone.
		table.Apply(&delta.Entry{Version: table.Version, Lines: []delta.Line{{Action: delta.Action{Add: file}}}})
	}
	require.NoError(b, table.Checkpoint(b.Context()))
	for b.Loop() {
		opened := delta.NewTable(table.Store)
		require.NoError(b, opened.Refresh(b.Context()))
		require.Equal(b, files, opened.FileCount())
	}
}
