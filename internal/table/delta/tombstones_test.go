package delta

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
)

func tombstonesOf(t *testing.T, s *Snapshot) map[fileID]*Remove {
	t.Helper()
	all := map[fileID]*Remove{}
	require.NoError(t, s.EachTombstone(t.Context(), func(r *Remove) {
		require.Nil(t, all[r.id()], "visited twice")
		all[r.id()] = r
	}))
	return all
}

// anyRemove takes one of a few thousand files out, so that files are often restored and removed again.
func anyRemove(random *rand.Rand, now int64) *Remove {
	partitions := []map[string]*string{{"d": new("1")}, {"d": nil}, {"d": new("")}, {}, nil}
	r := &Remove{
		Path: fmt.Sprint("é%20", random.IntN(3*packSize)), DeletionTimestamp: &now, DataChange: random.IntN(2) == 0,
		PartitionValues: partitions[random.IntN(len(partitions))],
	}
	if random.IntN(2) == 0 {
		r.ExtendedFileMetadata, r.Size, r.BaseRowID = new(true), new(random.Int64()), new(random.Int64())
	}
	if random.IntN(10) == 0 {
		r.DeletionVector = &DeletionVector{"u", "ab^-aqEH.-t@S}K{vb[*k^", new(int32(1)), 40, 3}
	}
	return r
}

func TestPackedTombstonesAreThoseOfAPlainMap(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	s, want := NewSnapshot(), map[fileID]*Remove{}
	earlier, wantEarlier := s.clone(), maps.Clone(want)
	for now := range int64(12 * packSize) {
		r := anyRemove(random, now)
		if random.IntN(4) == 0 {
			s.apply(Action{Add: &Add{Path: r.Path, DeletionVector: r.DeletionVector}})
			delete(want, r.id())
		} else {
			s.apply(Action{Remove: r})
			want[r.id()] = r
		}
		if now%1500 == 0 {
			oldest := now - 4*packSize
			s.tombstones.forgetBefore(oldest)
			maps.DeleteFunc(want, func(_ fileID, r *Remove) bool { return *r.DeletionTimestamp < oldest })
			require.Equal(t, want, tombstonesOf(t, s))
			require.Equal(t, wantEarlier, tombstonesOf(t, earlier))
			earlier, wantEarlier = s.clone(), maps.Clone(want)
		}
	}
	require.Len(t, s.tombstones.packs, 3, "packs go once all that they hold has expired")
}

func TestACheckpointKeepsPackedTombstones(t *testing.T) {
	s := memory()
	entry := []string{protocolLine, metadataLine, `{"remove":{"path":"undated"}}`}
	for i := range 2 * packSize {
		deleted := time.Now().AddDate(0, 0, -11*(i%2)) // Every other one has expired.
		entry = append(entry, fmt.Sprintf(`{"remove":{"path":"%d","deletionTimestamp":%d}}`, i, deleted.UnixMilli()))
	}
	put(t, s, EntryKey(0), strings.Join(entry, "\n"))
	put(t, s, EntryKey(1), `{"add":{"path":"0"}}`)
	writer, err := load(t, s)
	require.NoError(t, err)
	require.NoError(t, writer.Checkpoint(t.Context()))
	require.NoError(t, s.Delete(t.Context(), EntryKey(0)))

	reader, err := load(t, s)
	require.NoError(t, err)
	kept := tombstonesOf(t, reader.Snapshot)
	require.Len(t, kept, packSize)
	require.Empty(t, reader.tombstones.latest, "they stay in the checkpoint's bytes")
	require.Contains(t, kept, fileID{path: "undated"})
	require.Contains(t, kept, fileID{path: "2"})
	require.NotContains(t, kept, fileID{path: "0"}, "it was restored")
	require.NotContains(t, kept, fileID{path: "1"}, "it has expired")
	written, err := store.Get(t.Context(), s, hintKey)
	require.NoError(t, err)
	require.JSONEq(t, fmt.Sprintf(`{"version":1,"size":%d}`, 3+packSize), string(written))
}

func TestTombstonesComeFromEachPartOfACheckpoint(t *testing.T) {
	remove := func(path string) string { return `{"remove":{"path":"` + path + `"}}` }
	s := memory()
	put(t, s, keyPrefix(5)+".checkpoint.6374b053-df23-479b-b2cf-c9c550132b49.json",
		protocolLine, metadataLine, remove("a"), `{"sidecar":{"path":"1.parquet"}}`, `{"sidecar":{"path":"2.parquet"}}`)
	put(t, s, sidecarFolder+"1.parquet", checkpointOf(t, remove("b"), `{"add":{"path":"live"}}`))
	put(t, s, sidecarFolder+"2.parquet", checkpointOf(t, remove("c")))
	table, err := load(t, s)
	require.NoError(t, err)
	want := map[fileID]*Remove{{path: "a"}: {Path: "a"}, {path: "b"}: {Path: "b"}, {path: "c"}: {Path: "c"}}
	require.Equal(t, want, tombstonesOf(t, table.Snapshot))
}

// BenchmarkTombstones measures the memory that a snapshot keeps for each file that a merge has removed,
// and while they are read. It also measures what each adds to the time and the size of a checkpoint,
// and the memory that each would take without packs.
func BenchmarkTombstones(b *testing.B) {
	const count = 100_000
	const line = `{"remove":{"path":"otel_date=2026-01-01/part-%s.zstd.parquet","deletionTimestamp":%d,` +
		`"dataChange":false,"extendedFileMetadata":true,"partitionValues":{"otel_date":"2026-01-01"},"size":%d}}`
	heap := func() float64 {
		var memory runtime.MemStats
		runtime.GC()
		runtime.GC() // The second one empties the pools of encoders.
		runtime.ReadMemStats(&memory)
		return float64(memory.HeapAlloc)
	}
	random := rand.New(rand.NewPCG(1, 2))
	for b.Loop() {
		before, s := heap(), NewSnapshot()
		for version := range int64(count) {
			merged := 1767225600000 + version/10*300_000
			entry, err := parseEntry(version, fmt.Appendf(nil, line, uuid.New(), merged, random.IntN(1<<20)))
			require.NoError(b, err)
			s.Apply(entry)
		}
		b.ReportMetric((heap()-before)/count, "B-kept")

		var visited int
		require.NoError(b, s.EachTombstone(b.Context(), func(*Remove) {
			if visited++; visited == count {
				b.ReportMetric((heap()-before)/count, "B-while-read")
			}
		}))

		var checkpoint bytes.Buffer
		began := time.Now()
		_, err := s.writeCheckpoint(b.Context(), &checkpoint)
		require.NoError(b, err)
		b.ReportMetric(float64(time.Since(began).Microseconds())/count, "µs-checkpointed")
		b.ReportMetric(float64(checkpoint.Len())/count, "B-checkpointed")

		before, plain := heap(), map[fileID]*Remove{}
		for version := range int64(count) {
			entry, err := parseEntry(version, fmt.Appendf(nil, line, uuid.New(), version, random.IntN(1<<20)))
			require.NoError(b, err)
			plain[entry.Lines[0].Remove.id()] = entry.Lines[0].Remove
		}
		b.ReportMetric((heap()-before)/count, "B-in-a-plain-map")
		require.Len(b, plain, count)
	}
}
