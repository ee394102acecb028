package main

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/spf13/cobra"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/confmap/provider/envprovider"
	"go.opentelemetry.io/collector/confmap/provider/fileprovider"

	"github.com/otel-lakehouse/lakehouse"
	"github.com/otel-lakehouse/lakehouse/internal/service"
	"github.com/otel-lakehouse/lakehouse/internal/service/settings"
)

// configFlags name an exporter in a collector's config file.
type configFlags struct{ file, exporter string }

func (f *configFlags) addTo(c *cobra.Command, usage string) {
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
	resolver, err := confmap.NewResolver(confmap.ResolverSettings{
		URIs: []string{"file:" + expandHome(f.file)}, DefaultScheme: "env",
		ProviderFactories: []confmap.ProviderFactory{fileprovider.NewFactory(), envprovider.NewFactory()},
	})
	if err != nil {
		return nil, id, err
	}
	whole, err := resolver.Resolve(ctx)
	if err != nil {
		return nil, id, err
	}
	exporters, _ := whole.Get("exporters").(map[string]any)
	ours := slices.DeleteFunc(slices.Sorted(maps.Keys(exporters)), func(name string) bool {
		return strings.Split(name, "/")[0] != id.String() || f.exporter != "" && name != f.exporter
	})
	if len(ours) == 0 {
		return nil, id, fmt.Errorf("%s has no such lakehouse exporter under exporters", f.file)
	}
	if len(ours) > 1 {
		return nil, id, misuse("%s has the exporters %s; pick one with --exporter", f.file, strings.Join(ours, " and "))
	}
	section, err := whole.Sub("exporters" + confmap.KeyDelimiter + ours[0])
	if err == nil {
		err = section.Unmarshal(config)
	}
	if err == nil {
		err = id.UnmarshalText([]byte(ours[0]))
	}
	if err != nil {
		return nil, id, fmt.Errorf("%s: %s: %w", f.file, ours[0], err)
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
