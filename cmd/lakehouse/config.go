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
	"go.opentelemetry.io/collector/confmap/provider/fileprovider"

	"github.com/otel-lakehouse/lakehouse"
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
	isOther := func(name string) bool {
		return strings.Split(name, "/")[0] != id.String() || f.exporter != "" && name != f.exporter
	}
	written, whole, err := readExporters(ctx, expandHome(f.file), isOther)
	if err != nil {
		return nil, id, err
	}
	exporters, _ := whole.Get("exporters").(map[string]any)
	ours := slices.DeleteFunc(slices.Sorted(maps.Keys(exporters)), isOther)
	if len(ours) == 0 {
		return nil, id, fmt.Errorf("%s has no such lakehouse exporter under exporters", f.file)
	}
	if len(ours) > 1 {
		return nil, id, misuse("%s has the exporters %s; pick one with --exporter", f.file, strings.Join(ours, " and "))
	}
	section, err := sectionFor(f.command, "exporters"+confmap.KeyDelimiter+ours[0], written, whole)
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

// readExporters returns a config as it is written, and its exporters with their references resolved. It resolves
// nothing else, since the other components may refer to files and variables that only the collector has.
func readExporters(
	ctx context.Context, path string, isOther func(name string) bool,
) (written, resolved *confmap.Conf, _ error) {
	file, err := fileprovider.NewFactory().Create(confmap.ProviderSettings{}).Retrieve(ctx, "file:"+path, nil)
	if err == nil {
		written, err = file.AsConf()
	}
	if err != nil {
		return nil, nil, err
	}
	exporters := written.Get("exporters")
	if byName, isMap := exporters.(map[string]any); isMap {
		maps.DeleteFunc(byName, func(name string, _ any) bool { return isOther(name) })
	}
	ours := provider{"exporters", func(context.Context, string) (*confmap.Retrieved, error) {
		return confmap.NewRetrieved(map[string]any{"exporters": exporters})
	}}
	variables := provider{"env", retrieveVariable}
	resolver, err := confmap.NewResolver(confmap.ResolverSettings{
		URIs: []string{ours.scheme + ":"}, DefaultScheme: variables.scheme,
		ProviderFactories: []confmap.ProviderFactory{ours.factory(), variables.factory(), fileprovider.NewFactory()},
	})
	if err == nil {
		resolved, err = resolver.Resolve(ctx)
	}
	if err == nil {
		err = checkWhole(resolved, "exporters")
	}
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", path, err)
	}
	return written, resolved, nil
}

// provider is a confmap.Provider that never changes what it has given.
type provider struct {
	scheme   string
	retrieve func(ctx context.Context, uri string) (*confmap.Retrieved, error)
}

func (p provider) Retrieve(ctx context.Context, uri string, _ confmap.WatcherFunc) (*confmap.Retrieved, error) {
	return p.retrieve(ctx, uri)
}

func (p provider) Scheme() string               { return p.scheme }
func (provider) Shutdown(context.Context) error { return nil }

func (p provider) factory() confmap.ProviderFactory {
	return confmap.NewProviderFactory(func(confmap.ProviderSettings) confmap.Provider { return p })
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
