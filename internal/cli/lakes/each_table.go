package lakes

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/otel-lakehouse/lakehouse/internal/foundation/chance"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/laketable"
)

// EachRef visits the named tables, or all. A table that fails stops no other.
func (o Opener) EachRef(
	ctx context.Context, text string, names []string, visit func(store.Store, table.Ref) error,
) error {
	root, refs, err := o.findTables(ctx, text, names)
	if err != nil {
		return err
	}
	for _, ref := range refs {
		err = errors.Join(err, visit(root, ref))
		if ctx.Err() != nil {
			break
		}
	}
	return err
}

// findTables opens a lake, and finds the named tables in it, or all.
func (o Opener) findTables(
	ctx context.Context, text string, names []string,
) (_ store.Store, refs []table.Ref, _ error) {
	root, isEmpty, err := open(ctx, text)
	if err != nil {
		return nil, nil, err
	}
	for _, name := range names {
		ref, fault := laketable.Find(ctx, root, name)
		refs, err = append(refs, ref), errors.Join(err, fault)
	}
	if len(names) == 0 {
		refs, err = laketable.List(ctx, root)
	}
	if isEmpty || err == nil && len(refs) == 0 {
		o.NoTables(root.URL(""))
	}
	return root, refs, err
}

const tablesAtOnce = 8

// EachSnapshot opens the named tables, or all, side by side, and visits them in order.
// It passes over an empty one, unless that is named. A table that fails stops no other.
func (o Opener) EachSnapshot(
	ctx context.Context, text string, names []string, visit func(store.Store, *table.Snapshot) error,
) (faults error) {
	root, refs, err := o.findTables(ctx, text, names)
	if err != nil {
		return err
	}
	for some := range slices.Chunk(refs, tablesAtOnce) {
		snapshots, errs := openAll(ctx, root, some)
		for i, err := range errs {
			if err == nil {
				err = visit(root, snapshots[i])
			} else if errors.Is(err, table.ErrEmpty) && len(names) == 0 {
				continue
			}
			faults = errors.Join(faults, err)
			if ctx.Err() != nil {
				return faults
			}
		}
	}
	return faults
}

func openAll(ctx context.Context, root store.Store, refs []table.Ref) ([]*table.Snapshot, []error) {
	snapshots, errs := make([]*table.Snapshot, len(refs)), make([]error, len(refs))
	var opening sync.WaitGroup
	for i, ref := range refs {
		opening.Go(func() {
			chance.Yield(ctx, "open "+ref.Name)
			snapshots[i], errs[i] = laketable.Open(ctx, root, ref, table.View{})
		})
	}
	opening.Wait()
	return snapshots, errs
}

// EachVersioned visits the tables that need upkeep, which archives do not. See laketable.New for vacuumAfter.
func (o Opener) EachVersioned(
	ctx context.Context, text string, names []string, vacuumAfter time.Duration,
	visit func(store.Store, table.Ref, table.Versioned) error,
) error {
	return o.EachRef(ctx, text, names, func(root store.Store, ref table.Ref) error {
		t, isVersioned := laketable.New(root, ref, vacuumAfter).(table.Versioned)
		if !isVersioned {
			return nil
		}
		return InTable(ref, visit(root, ref, t))
	})
}

// InTable names the table in an error, which may be nil.
func InTable(ref table.Ref, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("table %s: %w", ref.Name, err)
}
