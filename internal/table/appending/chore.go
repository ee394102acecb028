package appending

import (
	"context"
	"fmt"
	"time"

	"github.com/otel-lakehouse/lakehouse/internal/foundation/chance"
)

// Chore is the goroutine on which a sink does slow work that no commit needs. At most one runs at a time.
// The sink's caller owns it: the context of Sink.AfterCommit stops it, and Sink.Wait waits for it.
type Chore struct {
	outcome chan error // nil if there is none to collect
}

// choreGrace is how long a chore may go on after its context has ended, so that a clean stop seldom wastes one.
const choreGrace = 2 * time.Second

// Start runs the work. The last one's outcome must have been collected.
func (c *Chore) Start(ctx context.Context, name string, work func(context.Context) error) {
	outcome := make(chan error, 1)
	c.outcome = outcome
	go func() {
		defer func() {
			if cause := recover(); cause != nil {
				outcome <- fmt.Errorf("%s: panic: %v", name, cause)
			}
		}()
		chance.Yield(ctx, name)
		working, stop := context.WithCancel(context.WithoutCancel(ctx))
		defer stop()
		defer context.AfterFunc(ctx, func() { time.AfterFunc(choreGrace, stop) })()
		outcome <- work(working)
	}()
}

// Busy reports whether Wait would have to wait.
func (c *Chore) Busy() bool { return c.outcome != nil && len(c.outcome) == 0 }

// Wait collects the outcome of the last work, once.
func (c *Chore) Wait() error {
	if c.outcome == nil {
		return nil
	}
	err := <-c.outcome
	c.outcome = nil
	return err
}
