// Package lakes opens the lake that a command names, and visits its tables.
package lakes

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/otel-lakehouse/lakehouse/internal/storage/connect"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table/delta"
)

// AddressError means that the text given for a lake is neither a path nor a URL.
type AddressError struct{ error }

// OpenStore opens a place that need not exist yet. The store stays open until the program ends.
func OpenStore(ctx context.Context, text string) (store.Store, error) {
	location, err := store.Parse(text)
	if err != nil {
		return nil, AddressError{fmt.Errorf("the lake's address: %w", err)}
	}
	return connect.Open(ctx, location)
}

// ErrNoFolder means that a lake's path on a disk leads nowhere.
var ErrNoFolder = errors.New("there is no lake")

// Opener opens lakes that must exist.
type Opener struct {
	// NoTables is told the URL of a lake without tables. That is no failure, since a bucket cannot tell
	// a wrong prefix from a lake that awaits its first commit.
	NoTables func(url string)
}

// Open returns the root of a lake.
func (o Opener) Open(ctx context.Context, text string) (store.Store, error) {
	root, isEmpty, err := open(ctx, text)
	if isEmpty {
		o.NoTables(root.URL(""))
	}
	return root, err
}

func open(ctx context.Context, text string) (_ store.Store, isEmpty bool, _ error) {
	root, err := OpenStore(ctx, text)
	if err != nil {
		return nil, false, err
	}
	inside, err := root.List(ctx, "", false)
	if err != nil {
		return nil, false, err
	}
	if slices.ContainsFunc(inside, func(o store.Object) bool { return o.Key == delta.LogFolder }) {
		return nil, false, fmt.Errorf("%s is a table; name the lake, which is the folder above it", root.URL(""))
	}
	if path, onDisk := root.LocalPath(""); onDisk {
		if _, err := os.Stat(path); err != nil {
			return nil, false, fmt.Errorf("%w at %s", ErrNoFolder, path)
		}
	}
	return root, len(inside) == 0, nil
}
