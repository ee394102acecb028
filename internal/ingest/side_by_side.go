package ingest

import (
	"context"
	"fmt"

	"golang.org/x/sync/errgroup"

	"github.com/otel-lakehouse/lakehouse/internal/foundation/chance"
)

// sideBySide works on each item in a goroutine of its own, and waits for them all. It returns the
// first error, where a panic is a *panicError. The name tells these goroutines from others; see chance.Yield.
func sideBySide[T any](ctx context.Context, name string, items []T, work func(T) error) error {
	if len(items) == 1 {
		return catchPanic(func() error { return work(items[0]) })
	}
	var all errgroup.Group
	for i, item := range items {
		all.Go(func() error {
			chance.Yield(ctx, fmt.Sprint(name, " ", i))
			return catchPanic(func() error { return work(item) })
		})
	}
	return all.Wait()
}
