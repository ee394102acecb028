// Package configfile reads an exporter's settings from a collector's config file, for a command that runs
// outside that collector.
package configfile

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/confmap/provider/fileprovider"
)

// File names an exporter in a collector's config file.
type File struct {
	Path string
	// Exporter is the exporter's id. It may be empty if the file has only one.
	Exporter string
	// Command is the name of the one that reads the file. It decides which variables must be set.
	Command string
}

// AmbiguousError means that a file has several exporters, and none was picked.
type AmbiguousError struct{ error }

// Load reads the settings of the exporter of a type into config, which holds the defaults. It returns its id.
func (f File) Load(ctx context.Context, kind component.Type, config any) (id component.ID, _ error) {
	isOther := func(name string) bool {
		return strings.Split(name, "/")[0] != kind.String() || f.Exporter != "" && name != f.Exporter
	}
	written, whole, err := readExporters(ctx, f.Path, isOther)
	if err != nil {
		return id, err
	}
	exporters, _ := whole.Get("exporters").(map[string]any)
	ours := slices.DeleteFunc(slices.Sorted(maps.Keys(exporters)), isOther)
	if len(ours) == 0 {
		return id, fmt.Errorf("%s has no such %s exporter under exporters", f.Path, kind)
	}
	if len(ours) > 1 {
		const fault = "%s has the exporters %s; pick one with --exporter"
		return id, AmbiguousError{fmt.Errorf(fault, f.Path, strings.Join(ours, " and "))}
	}
	section, err := sectionFor(f.Command, "exporters"+confmap.KeyDelimiter+ours[0], written, whole)
	if err == nil {
		err = section.Unmarshal(config)
	}
	if err == nil {
		err = id.UnmarshalText([]byte(ours[0]))
	}
	if err != nil {
		return id, fmt.Errorf("%s: %s: %w", f.Path, ours[0], err)
	}
	return id, nil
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
