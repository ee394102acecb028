package ingest_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/ingest"
)

func TestARequestThatTimedOutIsRememberedFromItsCommit(t *testing.T) {
	const window = 10 * time.Minute
	// The second outage ends just before the window from the first attempt does.
	for _, outage := range []time.Duration{time.Hour, window - 2*time.Minute} {
		synctest.Test(t, func(t *testing.T) {
			var s sink
			o := options(t, &s)
			o.AwaitCommit, o.Commit.Interval, o.Deduplicate.Window = true, time.Second, window
			engine := start(t, o)
			defer func() { require.NoError(t, engine.Stop(t.Context())) }()
			send := func() error {
				ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
				defer cancel()
				return engine.Accept(ctx, logs(1))
			}

			s.down.Store(true)
			for began := time.Now(); time.Since(began) < outage; {
				require.ErrorIs(t, send(), ingest.ErrUndecided)
			}
			s.down.Store(false)
			time.Sleep(window / 2)
			require.NoError(t, send())
			require.EqualValues(t, 10, s.rows.Load())

			time.Sleep(window)
			require.NoError(t, send())
			require.EqualValues(t, 20, s.rows.Load(), "it must be forgotten in the end")
		})
	}
}
