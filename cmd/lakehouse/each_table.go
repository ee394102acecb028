package main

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

// eachRef visits the named tables, or all. A table that fails stops no other.
func eachRef(ctx context.Context, text string, names []string, visit func(store.Store, table.Ref) error) error {
	root, refs, err := findTables(ctx, text, names)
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
func findTables(ctx context.Context, text string, names []string) (root store.Store, refs []table.Ref, err error) {
	root, err = openLake(ctx, text)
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
	if err == nil && len(refs) == 0 {
		noteNoTables(ctx, root)
	}
	return root, refs, err
}

const tablesAtOnce = 8

// eachSnapshot opens the named tables, or all, side by side, and visits them in order.
// It passes over an empty one, unless that is named. A table that fails stops no other.
func eachSnapshot(
	ctx context.Context, text string, names []string, visit func(store.Store, *table.Snapshot) error,
) (faults error) {
	root, refs, err := findTables(ctx, text, names)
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

// eachVersioned visits the tables that need upkeep, which archives do not. See laketable.New for vacuumAfter.
func eachVersioned(
	ctx context.Context, text string, names []string, vacuumAfter time.Duration,
	visit func(store.Store, table.Ref, table.Versioned) error,
) error {
	return eachRef(ctx, text, names, func(root store.Store, ref table.Ref) error {
		t, isVersioned := laketable.New(root, ref, vacuumAfter).(table.Versioned)
		if !isVersioned {
			return nil
		}
		return inTable(ref, visit(root, ref, t))
	})
}

// inTable names the table in an error, which may be nil.
func inTable(ref table.Ref, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("table %s: %w", ref.Name, err)
}
