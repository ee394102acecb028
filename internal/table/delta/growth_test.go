package delta

import (
	"bytes"
	"flag"
	"fmt"
	"math/rand/v2"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

// TestACheckpointStopsGrowingAfterTenDays has a commit every second if it runs together with -bench. Each adds a
// file, and every hundredth merges all files. The entries are applied as a reader applies them, but are not stored.
func TestACheckpointStopsGrowingAfterTenDays(t *testing.T) {
	every := 5 * time.Minute
	if flag.Lookup("test.bench").Value.String() != "" {
		every = time.Second
	}
	synctest.Test(t, func(t *testing.T) {
		table, random := NewTable(memory()), rand.New(rand.NewPCG(1, 2))
		commit(t, table, "first", nil)
		var sizes []int
		for day := 1; day <= 20; day++ {
			for range 24 * time.Hour / every {
				time.Sleep(every)
				now, entry := time.Now().UnixMilli(), &Entry{Version: table.Version + 1}
				path := fmt.Sprintf("otel_date=%d/part-%016x%016x.zstd.parquet", day, random.Uint64(), random.Uint64())
				entry.Lines = []Line{
					{Action: Action{Add: &Add{Path: path}}},
					{Action: Action{Txn: newTxn(fmt.Sprint(OwnApp, entry.Version%32), entry.Version, now)}},
				}
				if entry.Version%100 == 0 {
					for _, merged := range table.Files() {
						remove := &Remove{Path: merged.Path, DeletionTimestamp: &now, Size: new(random.Int64N(1 << 20))}
						entry.Lines = append(entry.Lines, Line{Action: Action{Remove: remove}})
					}
				}
				table.advance(entry)
			}
			if day%5 == 0 {
				var checkpoint bytes.Buffer
				actions, err := table.writeCheckpoint(t.Context(), &checkpoint)
				require.NoError(t, err)
				t.Logf("day %d: %d actions in %d bytes", day, actions, checkpoint.Len())
				sizes = append(sizes, checkpoint.Len())
			}
		}
		require.InEpsilon(t, sizes[1], sizes[3], 0.05)
	})
}
