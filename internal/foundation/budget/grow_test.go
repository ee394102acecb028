package budget_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/foundation/budget"
)

func TestOneShareAtATimeGrowsWithoutRoomAndTheLargestIsNext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := budget.New(10)
		first, small, large := b.TryTake(1), b.TryTake(4), b.TryTake(6)
		require.True(t, first.Grow(t.Context(), 20))
		go small.Grow(t.Context(), 8)
		synctest.Wait()
		go large.Grow(t.Context(), 12)
		synctest.Wait()
		require.True(t, first.Grow(t.Context(), 40))
		require.Equal(t, budget.Usage{Limit: 10, Held: 50, Waiting: 2}, b.Usage())
		first.Release()
		require.Equal(t, []int64{4, 12}, []int64{small.Size(), large.Size()})
		large.Release()
		require.Equal(t, budget.Usage{Limit: 10, Held: 8}, b.Usage())
	})
}

func TestAShareGrowsAheadOfTheLineOrStaysAsItIs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := budget.New(10)
		share, overdrawer := b.TryTake(2), b.TryTake(8)
		require.True(t, overdrawer.Grow(t.Context(), 9))
		impatient, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		require.False(t, share.Grow(impatient, 5))
		require.Equal(t, budget.Usage{Limit: 10, Held: 11}, b.Usage())
		go b.Take(t.Context(), 3)
		synctest.Wait()
		go share.Grow(t.Context(), 5)
		synctest.Wait()
		overdrawer.Shrink(7)
		overdrawer.Shrink(100)
		require.Equal(t, budget.Usage{Limit: 10, Held: 12, Waiting: 1}, b.Usage())
	})
}
