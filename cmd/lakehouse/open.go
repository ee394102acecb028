package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	lake "github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/delta"
)

func expandHome(path string) string {
	if home, err := os.UserHomeDir(); err == nil && strings.HasPrefix(path, "~/") {
		return home + path[1:]
	}
	return path
}

// openStore takes a wrong URL for a mistake in the call.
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
func eachRef(ctx context.Context, text string, names []string, visit func(store.Store, lake.Ref) error) error {
	root, err := openLake(ctx, text)
	if err != nil {
		return err
	}
	var refs []lake.Ref
	if len(names) == 0 {
		refs, err = lake.List(ctx, root)
	}
	for _, name := range names {
		ref, fault := lake.Find(ctx, root, name)
		refs, err = append(refs, ref), errors.Join(err, fault)
	}
	if err != nil {
		return err
	}
	for _, ref := range refs {
		if err = errors.Join(err, visit(root, ref)); ctx.Err() != nil {
			break
		}
	}
	return err
}

// eachTable visits tables as they are now.
func eachTable(ctx context.Context, text string, names []string, visit func(*lake.Table) error) error {
	return eachRef(ctx, text, names, func(root store.Store, ref lake.Ref) error {
		t, err := lake.Open(ctx, root, ref, time.Time{})
		if errors.Is(err, lake.ErrEmpty) && len(names) == 0 {
			return nil
		}
		if err != nil {
			return err
		}
		return visit(t)
	})
}

// eachLog visits the Delta tables among them.
func eachLog(ctx context.Context, text string, names []string, visit func(name string, table *delta.Table) error) error {
	return eachRef(ctx, text, names, func(root store.Store, ref lake.Ref) error {
		if ref.Format != lake.Delta {
			return nil
		}
		if err := visit(ref.Name, delta.NewTable(store.Sub(root, ref.Folder))); err != nil {
			return fmt.Errorf("table %s: %w", ref.Name, err)
		}
		return nil
	})
}
