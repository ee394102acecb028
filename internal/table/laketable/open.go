// Package laketable finds and opens the tables of a lake. It is the one place that picks a format's package.
package laketable

import (
	"context"
	"fmt"
	"time"

	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/deltatable"
	"github.com/otel-lakehouse/lakehouse/internal/table/hivetable"
)

// New returns a table of the lake under root. It makes no request.
// A Delta table remembers its removed files for at least vacuumAfter.
func New(root store.Store, ref table.Ref, vacuumAfter time.Duration) table.Table {
	if ref.Format == table.Hive {
		return hivetable.New(root, ref)
	}
	return deltatable.New(root, ref, vacuumAfter)
}

// Open returns a snapshot of a table, and names the table in its errors.
func Open(ctx context.Context, root store.Store, ref table.Ref, view table.View) (*table.Snapshot, error) {
	snapshot, err := New(root, ref, 0).Snapshot(ctx, view)
	if err != nil {
		return nil, fmt.Errorf("table %s: %w", ref.Name, err)
	}
	return snapshot, nil
}
