package delta

import (
	"fmt"
	"runtime"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"
)

func TestEachTombstoneKeepsItsOwnPartitionValues(t *testing.T) {
	partitions := []map[string]*string{
		{"d": new("1")}, {"d": new("1")}, {"d": new("2")}, {"d": nil}, {"d": new("")}, nil, {}, {"d": new("1")},
	}
	s := NewSnapshot()
	for i, values := range partitions {
		s.apply(Action{Remove: &Remove{Path: fmt.Sprint(i), PartitionValues: values}})
	}
	var kept []map[string]*string
	for _, tombstone := range s.Tombstones() {
		kept = append(kept, tombstone.PartitionValues)
	}
	require.Equal(t, partitions, kept)
}

// BenchmarkTombstones measures the memory that a snapshot keeps for each file that a merge has removed.
func BenchmarkTombstones(b *testing.B) {
	const count = 100_000
	const line = `{"remove":{"path":"otel_date=2026-01-01/part-%s.zstd.parquet","deletionTimestamp":1767225600000,` +
		`"dataChange":false,"extendedFileMetadata":true,"partitionValues":{"otel_date":"2026-01-01"},"size":12345}}`
	heap := func() float64 {
		var memory runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&memory)
		return float64(memory.HeapAlloc)
	}
	for b.Loop() {
		before, s := heap(), NewSnapshot()
		for version := range int64(count) {
			entry, err := parseEntry(version, fmt.Appendf(nil, line, uuid.New()))
			require.NoError(b, err)
			s.Apply(entry)
		}
		b.ReportMetric((heap()-before)/count, "B-kept")
		runtime.KeepAlive(s)
	}
}
