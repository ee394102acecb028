package main

import (
	"context"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/spf13/cobra"
	"go.opentelemetry.io/collector/component"

	"github.com/otel-lakehouse/lakehouse"
	"github.com/otel-lakehouse/lakehouse/internal/cli/configfile"
	"github.com/otel-lakehouse/lakehouse/internal/service"
	"github.com/otel-lakehouse/lakehouse/internal/service/settings"
)

// configFlags name an exporter in a collector's config file.
type configFlags struct {
	file, exporter string
	command        string // the name of the one that has these flags
}

func (f *configFlags) addTo(c *cobra.Command, usage string) {
	f.command = c.Name()
	c.Flags().StringVar(&f.file, "config", "", usage)
	c.Flags().StringVar(&f.exporter, "exporter", "", "the exporter's id, if the config has several")
}

// load returns the exporter's settings, or the defaults if there is no file.
func (f *configFlags) load(ctx context.Context) (*settings.Lake, component.ID, error) {
	factory := lakehouse.NewFactory()
	config, id := factory.CreateDefaultConfig().(*lakehouse.Config), component.NewID(factory.Type())
	if f.file == "" {
		return &config.Lake, id, nil
	}
	file := configfile.File{Path: expandHome(f.file), Exporter: f.exporter, Command: f.command}
	id, err := file.Load(ctx, factory.Type(), config)
	if err != nil {
		return nil, id, err
	}
	return &config.Lake, id, nil
}

// loadColumns is load for a command that also needs each table's columns, which it returns by the table's name.
func (f *configFlags) loadColumns(ctx context.Context) (*settings.Lake, map[string]*arrow.Schema, error) {
	lake, _, err := f.load(ctx)
	if err != nil {
		return nil, nil, err
	}
	tables, err := service.BuildTables(lake)
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", f.file, err)
	}
	columns := map[string]*arrow.Schema{}
	for _, t := range tables {
		columns[t.Name] = t.Layout.Schema
	}
	return lake, columns, nil
}
