package retry_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/foundation/retry"
)

var errDown = errors.New("down")

func TestPausesDoubleUpToTheirLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var attempts []time.Time
		policy := retry.Policy{FirstPause: time.Second, LongestPause: 4 * time.Second, MaxAttempts: 5}
		err := policy.Do(t.Context(), func() error {
			attempts = append(attempts, time.Now())
			return errDown
		})
		require.Same(t, errDown, err)
		require.Len(t, attempts, 5)
		for i, longest := range []time.Duration{time.Second, 2 * time.Second, 4 * time.Second, 4 * time.Second} {
			require.WithinRange(t, attempts[i+1], attempts[i].Add(longest/2), attempts[i].Add(longest))
		}
	})
}

func TestTheOperationsErrorComesBackHoweverRetryingEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		calls := 0
		fail := func() error { calls++; return errDown }
		require.Same(t, errDown, retry.Usual(0, func(error) bool { return false }).Do(t.Context(), fail))
		require.Equal(t, 1, calls)

		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		began := time.Now()
		require.Same(t, errDown, retry.Usual(0, nil).Do(ctx, fail))
		require.Equal(t, time.Hour, time.Since(began))
	})
}
