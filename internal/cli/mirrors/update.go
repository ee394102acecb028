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
	"github.com/otel-lakehouse/lakehouse/internal/table/laketable"
)

// Possible reports whether a table can have a mirror, which follows its versions.
func Possible(root store.Store, ref table.Ref) bool {
	_, isVersioned := laketable.New(root, ref, 0).(table.Versioned)
	return isVersioned
}

// Candidates returns the folders of a lake's tables that can have a mirror.
func Candidates(ctx context.Context, root store.Store) (folders []string, _ error) {
	refs, err := laketable.List(ctx, root)
	for _, ref := range refs {
		if Possible(root, ref) {
			folders = append(folders, ref.Folder)
		}
	}
	return folders, err
}

// Update follows a command that has changed a table. It brings the table's mirror level, if it has one.
func Update(ctx context.Context, root store.Store, ref table.Ref) error {
	if !Possible(root, ref) {
		return nil
	}
	if err := iceberg.New(root, ref).Update(ctx); err != nil {
		return fmt.Errorf("the Iceberg mirror of %s is behind: %w", ref.Name, err)
	}
	return nil
}

// UpdateConfigured is Update for a command that has written as a collector would.
// If the settings ask for mirrors, it begins those that are missing.
func UpdateConfigured(ctx context.Context, root store.Store, lake *settings.Lake) (faults error) {
	tables, err := service.BuildTables(lake)
	if err != nil {
		return err
	}
	for _, t := range tables {
		ref := service.TableFormat(lake).Ref(t.Name)
		if !lake.Iceberg.HasValue() || !Possible(root, ref) {
			faults = errors.Join(faults, Update(ctx, root, ref))
			continue
		}
		_, err := service.NewMirror(lake.URL, root, t.Name).Publish(ctx)
		if !errors.Is(err, table.ErrEmpty) {
			faults = errors.Join(faults, lakes.InTable(ref, err))
		}
	}
	return faults
}
