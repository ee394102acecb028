package journal

import (
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/storage/vfs"
)

func TestSendersThatOverlapComeToShareEachSync(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		disk := &slowDisk{FS: vfs.NewMemory()}
		j, _ := open(t, disk, "/j", 1<<20)
		const rounds = 100
		var senders sync.WaitGroup
		for sender := range fullGroup {
			senders.Go(func() {
				for range rounds {
					time.Sleep(time.Duration(1+sender) * 700 * time.Microsecond)
					add(t, j, "entry")
				}
			})
		}
		senders.Wait()
		require.Len(t, entries(t, j, 0), fullGroup*rounds)
		require.Less(t, disk.syncs.Load(), int64(rounds+10))
	})
}

func TestSendersThatHaveLeftAreWaitedForOnlyOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		j, _ := open(t, &slowDisk{FS: vfs.NewMemory()}, "/j", 1<<20)
		timeOfAppend := func() time.Duration {
			began := time.Now()
			add(t, j, "entry")
			return time.Since(began)
		}
		alone := timeOfAppend()
		require.Equal(t, alone, timeOfAppend())

		var senders sync.WaitGroup
		for range 2 {
			senders.Go(func() { add(t, j, "entry") })
		}
		senders.Wait()
		require.LessOrEqual(t, timeOfAppend(), alone+longestGathering)
		require.Equal(t, alone, timeOfAppend())
	})
}
