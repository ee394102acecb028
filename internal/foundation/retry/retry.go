// Package retry tries an operation again after pauses that grow. It is cenkalti/backoff,
// with jitter from package chance and the operation's own error as the result.
package retry

import (
	"context"
	"time"

	"github.com/cenkalti/backoff/v7"

	"github.com/otel-lakehouse/lakehouse/internal/foundation/chance"
)

// Policy says how long and how often to try. A limit that is zero does not apply.
type Policy struct {
	// The pause doubles from FirstPause up to LongestPause. Each is cut by up to half, at random.
	FirstPause, LongestPause time.Duration
	MaxAttempts              uint
	MaxTime                  time.Duration
	// Retryable picks the errors that are worth another attempt. Nil picks all.
	Retryable func(error) bool
}

// Usual returns a policy with the pauses that suit a store or a server.
func Usual(maxAttempts uint, retryable func(error) bool) Policy {
	return Policy{
		FirstPause: 100 * time.Millisecond, LongestPause: 15 * time.Second,
		MaxAttempts: maxAttempts, Retryable: retryable,
	}
}

// After wraps an error to ask for a given pause before the next attempt.
func After(pause time.Duration, cause error) error { return backoff.RetryAfter(pause, cause) }

// Do runs an operation until it succeeds, the policy gives up or the context ends.
// It returns the last attempt's error.
func (p Policy) Do(ctx context.Context, operation func() error) error {
	schedule := &pauses{ctx: ctx, policy: p}
	attempt := func() (struct{}, error) {
		if schedule.last > 0 {
			chance.Yield(ctx, schedule.last.String())
		}
		err := operation()
		if err != nil && p.Retryable != nil && !p.Retryable(err) {
			err = backoff.Permanent(err)
		}
		return struct{}{}, err
	}
	_, err := backoff.Retry(ctx, attempt,
		backoff.WithBackOff(schedule), backoff.WithMaxTries(p.MaxAttempts), backoff.WithMaxElapsedTime(p.MaxTime))
	if err != nil {
		return backoff.AsRetryError(err).LastErr
	}
	return nil
}

// pauses implements backoff.BackOff.
type pauses struct {
	ctx         context.Context
	policy      Policy
	limit, last time.Duration
}

func (p *pauses) Reset() { p.limit = 0 }

func (p *pauses) NextBackOff() time.Duration {
	p.limit = min(max(2*p.limit, p.policy.FirstPause), p.policy.LongestPause)
	p.last = p.limit - chance.Below(p.ctx, p.limit/2)
	return p.last
}
