package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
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

// errNoFolder means that a lake's path on a disk leads nowhere.
var errNoFolder = errors.New("there is no lake")

// openLake opens a lake that must exist. A bucket cannot tell a wrong prefix from a lake
// that awaits its first commit, so an empty lake is named on standard error but is no failure.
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
			return nil, fmt.Errorf("%w at %s", errNoFolder, path)
		}
	}
	if len(inside) == 0 {
		noteNoTables(ctx, root)
	}
	return root, nil
}
