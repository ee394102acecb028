package table

import (
	"cmp"
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/otel-lakehouse/lakehouse/internal/foundation/chance"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
)

const deletesAtOnce = 32

// DeleteAll deletes objects, several at once and so in no particular order.
// It returns how many, from the first on, are known to have gone.
func DeleteAll(ctx context.Context, s store.Store, objects []store.Object, progress Progress) (deleted int, _ error) {
	for some := range slices.Chunk(objects, deletesAtOnce) {
		var deletes errgroup.Group
		for _, object := range some {
			deletes.Go(func() error {
				chance.Yield(ctx, "delete "+s.URL(object.Key))
				return s.Delete(ctx, object.Key)
			})
		}
		if err := cmp.Or(deletes.Wait(), ctx.Err()); err != nil {
			return deleted, err
		}
		deleted += len(some)
		progress.Tell(int64(deleted), int64(len(objects)))
	}
	return deleted, nil
}
