// Package mirrors does for a command what a collector's job does for its own tables: it keeps their
// Iceberg mirrors level.
package mirrors

import (
	"context"
	"errors"
	"fmt"

	"github.com/otel-lakehouse/lakehouse/internal/cli/lakes"
	"github.com/otel-lakehouse/lakehouse/internal/jobs/iceberg"
	"github.com/otel-lakehouse/lakehouse/internal/service"
	"github.com/otel-lakehouse/lakehouse/internal/service/settings"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table"
)

// Update follows a command that has changed tables. It brings level the mirrors that they have.
func Update(ctx context.Context, root store.Store, names ...string) (faults error) {
	for _, name := range names {
		if err := iceberg.New(root, table.Delta.Ref(name)).Update(ctx); err != nil {
			faults = errors.Join(faults, fmt.Errorf("the Iceberg mirror of %s is behind: %w", name, err))
		}
	}
	return faults
}

// UpdateConfigured is Update for a command that has written as a collector would.
// If the settings ask for mirrors, it begins those that are missing.
func UpdateConfigured(ctx context.Context, root store.Store, lake *settings.Lake) (faults error) {
	tables, err := service.BuildTables(lake)
	if err != nil || service.TableFormat(lake) != table.Delta {
		return err
	}
	for _, t := range tables {
		if !lake.Iceberg.HasValue() {
			faults = errors.Join(faults, Update(ctx, root, t.Name))
			continue
		}
		_, err := service.NewMirror(lake.URL, root, t.Name).Publish(ctx)
		if !errors.Is(err, table.ErrEmpty) {
			faults = errors.Join(faults, lakes.InTable(table.Delta.Ref(t.Name), err))
		}
	}
	return faults
}
