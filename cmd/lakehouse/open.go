package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/otel-lakehouse/lakehouse/internal/foundation/chance"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/delta"
)

func expandHome(path string) string {
	if home, err := os.UserHomeDir(); err == nil && strings.HasPrefix(path, "~/") {
		return home + path[1:]
	}
	return path
}

// openStore takes a wrong URL for a mistake in the call. The store stays open until the program ends.
func openStore(ctx context.Context, text string) (store.Store, error) {
	location, err := store.Parse(text)
	if err != nil {
		return nil, misuse("the lake's address: %w", err)
	}
	return location.Open(ctx)
}

// openLake opens a lake that must exist.
func openLake(ctx context.Context, text string) (store.Store, error) {
	root, err := openStore(ctx, text)
	if err != nil {
		return nil, err
	}
	inside, err := root.List(ctx, "", false)
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(inside, func(o store.Object) bool { return o.Key == delta.LogFolder }) {
		return nil, fmt.Errorf("%s is a table; name the lake, which is the folder above it", root.URL(""))
	}
	if path, onDisk := root.LocalPath(""); onDisk {
		if _, err := os.Stat(path); err != nil {
			return nil, fmt.Errorf("there is no lake at %s", path)
		}
	}
	return root, nil
}

// eachRef visits the named tables, or all. A table that fails stops no other.
func eachRef(ctx context.Context, text string, names []string, visit func(store.Store, table.Ref) error) error {
	root, err := openLake(ctx, text)
	if err != nil {
		return err
	}
	refs, err := findTables(ctx, root, names)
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

func findTables(ctx context.Context, root store.Store, names []string) (refs []table.Ref, faults error) {
	if len(names) == 0 {
		return table.List(ctx, root)
	}
	for _, name := range names {
		ref, err := table.Find(ctx, root, name)
		refs, faults = append(refs, ref), errors.Join(faults, err)
	}
	return refs, faults
}

// eachSnapshot visits tables as they are now. It passes over an empty one, unless that is named.
func eachSnapshot(
	ctx context.Context, text string, names []string, visit func(store.Store, *table.Snapshot) error,
) error {
	return eachRef(ctx, text, names, func(root store.Store, ref table.Ref) error {
		snapshot, err := table.Open(ctx, root, ref, table.View{})
		if errors.Is(err, table.ErrEmpty) && len(names) == 0 {
			return nil
		}
		if err != nil {
			return err
		}
		return visit(root, snapshot)
	})
}

const tablesAtOnce = 8

// allSnapshots opens tables side by side, and visits in order those that have commits.
// A table that fails stops no other.
func allSnapshots(ctx context.Context, text string, visit func(*table.Snapshot)) (faults error) {
	root, err := openLake(ctx, text)
	if err != nil {
		return err
	}
	refs, err := table.List(ctx, root)
	if err != nil {
		return err
	}
	for some := range slices.Chunk(refs, tablesAtOnce) {
		snapshots, errs := make([]*table.Snapshot, len(some)), make([]error, len(some))
		var opening sync.WaitGroup
		for i, ref := range some {
			opening.Go(func() {
				chance.Yield(ctx, "open "+ref.Name)
				snapshots[i], errs[i] = table.Open(ctx, root, ref, table.View{})
			})
		}
		opening.Wait()
		for i, err := range errs {
			if err == nil {
				visit(snapshots[i])
			} else if !errors.Is(err, table.ErrEmpty) {
				faults = errors.Join(faults, err)
			}
		}
		if ctx.Err() != nil {
			break
		}
	}
	return faults
}

// eachRewritable visits the tables that need upkeep, which archives do not. See table.New for vacuumAfter.
func eachRewritable(
	ctx context.Context, text string, names []string, vacuumAfter time.Duration,
	visit func(store.Store, table.Ref, table.Table) error,
) error {
	return eachRef(ctx, text, names, func(root store.Store, ref table.Ref) error {
		t := table.New(root, ref, vacuumAfter)
		if !t.CanRewrite() {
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
