package budget_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/foundation/budget"
)

func TestThereIsRoomWhileLessThanTheLimitIsHeld(t *testing.T) {
	b := budget.New(10)
	huge := b.TryTake(1000)
	require.NotNil(t, huge)
	require.Nil(t, b.TryTake(1))
	huge.Resize(9)
	require.NotNil(t, b.TryTake(5))
	require.Nil(t, b.TryTake(1))
	b.Overdraw(3)
	huge.Release()
	huge.Release()
	require.Equal(t, budget.Usage{Limit: 10, Held: 8}, b.Usage())
}

func TestWaitersGetRoomInOrderAndLeaveNothingBehind(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := budget.New(10)
		first, admitted := b.TryTake(10), make(chan int64, 3)
		impatient, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		for i, ctx := range []context.Context{impatient, t.Context(), t.Context()} {
			go func() {
				if size := int64(10 + i); b.Take(ctx, size) != nil {
					admitted <- size
				}
			}()
			synctest.Wait()
		}
		time.Sleep(2 * time.Second)
		require.Equal(t, budget.Usage{Limit: 10, Held: 10, Waiting: 2}, b.Usage())
		first.Release()
		require.EqualValues(t, 11, <-admitted)
		b.SetLimit(100)
		require.EqualValues(t, 12, <-admitted)
		require.NotNil(t, b.Take(impatient, 1), "room is given even when the time has run out")
		require.Equal(t, budget.Usage{Limit: 100, Held: 24}, b.Usage())
	})
}
