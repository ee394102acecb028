package upkeep

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table/tabletest"
)

const claimsFolder = "_lakehouse/upkeep/delta/t/claims/"

// eager makes a share of each merge, so that three dates are a backlog.
var eager = Settings{Interval: time.Minute, Policy: everything, VacuumAfter: 24 * time.Hour, Share: 1}

func TestOthersHelpOnlyUntilTheTableHasBeenQuietForATerm(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := manyDates(t, 3)
		holder, other := newKeeper(t, &distant{Store: s}, eager), newKeeper(t, s, eager)
		require.Equal(t, 6, pass(t, holder).Merged)
		addTwoFiles(t, s, 9)
		require.Equal(t, Totals{Merged: 2}, pass(t, other))
		left, err := s.List(t.Context(), claimsFolder, false)
		require.NoError(t, err)
		require.Empty(t, left)

		for range termIntervals + 1 {
			time.Sleep(time.Minute)
			pass(t, holder)
		}
		require.False(t, works(t, other))
	})
}

func TestTheFilesOfADeadCollectorsClaimWaitForItsTerm(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := manyDates(t, 3)
		dead := claims{store: s, folder: claimsFolder}
		_, err := dead.take(t.Context(), tabletest.Open(t, s, "t").Files[:1])
		require.NoError(t, err)
		k := newKeeper(t, s, eager)
		pass(t, k)
		files, _ := contents(t, s)
		require.Equal(t, 4, files)
		time.Sleep(claimTerm)
		pass(t, k)
		files, _ = contents(t, s)
		require.Equal(t, 3, files)
	})
}

func TestClaimsThatCannotBeWrittenStopNoWork(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := tabletest.Watched{Store: manyDates(t, 3), Before: func(_, key string) error {
			if strings.HasPrefix(key, claimsFolder) {
				return errors.New("denied")
			}
			return nil
		}}
		done, err := newKeeper(t, s, eager).Pass(t.Context())
		require.ErrorContains(t, err, "denied")
		require.Equal(t, 6, done.Merged)
	})
}

type slowDeletes struct{ store.Store }

func (s slowDeletes) Delete(ctx context.Context, key string) error {
	time.Sleep(time.Hour)
	return s.Store.Delete(ctx, key)
}

func TestASlowVacuumKeepsNoMergeWaiting(t *testing.T) {
	withLake(t, func(t *testing.T, s store.Store) {
		for i := range 200 {
			key := fmt.Sprintf("t/otel_date=2000-01-01/%d.parquet", i)
			require.NoError(t, s.Put(t.Context(), key, store.Bytes(nil)))
		}
		time.Sleep(2 * usual.VacuumAfter)
		k, began := newKeeper(t, slowDeletes{s}, usual), time.Now()
		require.Equal(t, Totals{Merged: 2}, pass(t, k))
		synctest.Wait()
		addTwoFiles(t, s, 2)
		require.Equal(t, Totals{Merged: 2}, pass(t, k))
		require.Less(t, time.Since(began), time.Minute)
		time.Sleep(7*time.Hour + time.Minute) // One at a time, they would take 200.
		require.Equal(t, Totals{Vacuumed: 200}, pass(t, k))
	})
}
