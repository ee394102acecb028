package streamsextension

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.opentelemetry.io/collector/confmap"

	"github.com/otel-lakehouse/lakehouse/internal/telemetry/streams"
)

// pipelines is the part of a collector's config that tells where a stream's requests go.
type pipelines struct {
	Receivers  map[string]any `mapstructure:"receivers"`
	Processors map[string]struct {
		MetadataKeys []string `mapstructure:"metadata_keys"`
	} `mapstructure:"processors"`
	Connectors map[string]any `mapstructure:"connectors"`
	Service    struct {
		Pipelines map[string]pipeline `mapstructure:"pipelines"`
	} `mapstructure:"service"`
}

type pipeline struct {
	Receivers  []string `mapstructure:"receivers"`
	Processors []string `mapstructure:"processors"`
	Exporters  []string `mapstructure:"exporters"`
}

func pipelinesOf(config *confmap.Conf) (*pipelines, error) {
	p := &pipelines{}
	return p, config.Unmarshal(p, confmap.WithIgnoreUnused())
}

// These components hold records back, and pass them on outside their requests. Whatever others do so
// is not known here, and shows as records that no table takes.
var (
	mixers = []string{"tail_sampling", "groupbytrace", "group_by_trace", "interval"}
	// batchers can keep requests apart by their metadata_keys.
	batchers = []string{"batch", "logdedup", "log_dedup"}
	// summarisers are connectors whose records are their own, and belong to no stream.
	summarisers = []string{"spanmetrics", "span_metrics", "servicegraph", "service_graph"}
)

func typeOf(id string) string {
	name, _, _ := strings.Cut(id, "/")
	return name
}

// routes returns the ways to an exporter from the receivers that use an extension.
func (p *pipelines) routes(extension, exporter string) (found []streams.Route) {
	for _, receiver := range slices.Sorted(maps.Keys(p.Receivers)) {
		if mentions(p.Receivers[receiver], extension) {
			found = append(found, p.follow(receiver, "", exporter, way{})...)
		}
	}
	return found
}

// way is the start of a route.
type way struct {
	through []string // pipelines
	loss    error
}

// passedOn returns the signal that a connector gives for a pipeline's, or "" if it may be any.
func passedOn(connector, pipeline string) string {
	if typeOf(connector) == "forward" || typeOf(connector) == "routing" {
		return typeOf(pipeline)
	}
	return ""
}

// follow goes on from a receiver or a connector, into the pipelines of a signal or of all.
func (p *pipelines) follow(from, signal, exporter string, before way) (found []streams.Route) {
	for _, name := range slices.Sorted(maps.Keys(p.Service.Pipelines)) {
		line := p.Service.Pipelines[name]
		if !slices.Contains(line.Receivers, from) || signal != "" && signal != typeOf(name) ||
			slices.Contains(before.through, name) {
			continue
		}
		loss := cmp.Or(before.loss, p.lossIn(name, line))
		for _, next := range line.Exporters {
			_, isConnector := p.Connectors[next]
			if next == exporter {
				found = append(found, streams.Route{Signal: typeOf(name), Loss: loss})
			} else if isConnector && !slices.Contains(summarisers, typeOf(next)) {
				further := way{append(slices.Clip(before.through), name), loss}
				found = append(found, p.follow(next, passedOn(next, name), exporter, further)...)
			}
		}
	}
	return found
}

func (p *pipelines) lossIn(name string, line pipeline) error {
	isOurKey := func(key string) bool { return strings.EqualFold(key, streams.MetadataKey) }
	for _, id := range line.Processors {
		const fault = "the processor %s in the pipeline %s forgets which stream a record came from; %s"
		if slices.Contains(mixers, typeOf(id)) {
			return fmt.Errorf(fault, id, name, "give the lake a pipeline without it")
		}
		if slices.Contains(batchers, typeOf(id)) && !slices.ContainsFunc(p.Processors[id].MetadataKeys, isOurKey) {
			return fmt.Errorf(fault, id, name, "remove it, or give it metadata_keys: ["+streams.MetadataKey+"]")
		}
	}
	return nil
}

// mentions reports whether a text stands anywhere among some settings.
func mentions(settings any, text string) bool {
	within := func(inner any) bool { return mentions(inner, text) }
	switch settings := settings.(type) {
	case map[string]any:
		return slices.ContainsFunc(slices.Collect(maps.Values(settings)), within)
	case []any:
		return slices.ContainsFunc(settings, within)
	case string:
		return settings == text
	}
	return false
}
