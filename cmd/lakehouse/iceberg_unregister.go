package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/otel-lakehouse/lakehouse/internal/cli/lakes"
	"github.com/otel-lakehouse/lakehouse/internal/cli/mirrors"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/render"
	"github.com/otel-lakehouse/lakehouse/internal/service"
	"github.com/otel-lakehouse/lakehouse/internal/service/settings"
	"github.com/otel-lakehouse/lakehouse/internal/table"
)

// unregisterMirrors takes the named tables, or all of the lake's, out of the catalog.
// A named one need not be in the lake, since the catalog's entry outlives a table that was deleted.
func unregisterMirrors(c *cobra.Command, lake *settings.Lake, names []string, format render.Format) (faults error) {
	ctx, catalog := c.Context(), service.NewCatalog(lake)
	if catalog == nil {
		return errors.New("the config has no iceberg.catalog; give the one with which the tables were registered")
	}
	defer catalog.Close()
	root, err := opener(c).Open(ctx, lake.URL)
	if err != nil {
		return err
	}
	if len(names) == 0 {
		names, err = mirrors.Candidates(ctx, root)
		if err != nil {
			return err
		}
	}
	if len(names) == 0 {
		return errors.New("the lake has no Delta table; name the tables to unregister after the lake")
	}
	out, removed := render.NewPrinter(c.OutOrStdout(), format, "table", "unregistered"), false
	for _, name := range names {
		wasThere, err := catalog.Unregister(ctx, service.NewMirror(lake.URL, root, name))
		if err == nil {
			out.Row(name, wasThere)
		}
		removed, faults = removed || wasThere, errors.Join(faults, lakes.InTable(table.Delta.Ref(name), err))
	}
	faults = errors.Join(faults, out.Close())
	if removed {
		note(c, "No data was deleted. A collector whose config has this catalog will register the tables again.")
	}
	return faults
}
