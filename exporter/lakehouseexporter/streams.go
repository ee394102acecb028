package lakehouseexporter

import (
	"errors"
	"fmt"
	"slices"

	"go.opentelemetry.io/collector/component"
	"go.uber.org/zap"

	"github.com/otel-lakehouse/lakehouse/internal/ingest"
	"github.com/otel-lakehouse/lakehouse/internal/service"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/streams"
)

// entrance is what one lakehouse_streams extension sends to this exporter.
type entrance struct {
	streams []string
	routes  []streams.Route
}

func entrancesTo(exporter component.ID, host component.Host) (found []entrance) {
	for _, extension := range host.GetExtensions() {
		router, isRouter := extension.(streams.Router)
		if !isRouter {
			continue
		}
		var e entrance
		for _, stream := range router.Streams() {
			e.streams = append(e.streams, stream.String())
		}
		var isKnown bool
		if e.routes, isKnown = router.RoutesTo(exporter.String()); !isKnown {
			for _, signal := range request.Signals {
				e.routes = append(e.routes, streams.Route{Signal: signal.String()})
			}
		}
		found = append(found, e)
	}
	return found
}

// checkStreams refuses a config in which a table with streams would miss their records.
func (h *handle) checkStreams(host component.Host) error {
	tables, err := service.BuildTables(&h.config.Lake)
	faults, entrances := []error{err}, entrancesTo(h.settings.ID, host)
	for _, t := range tables {
		if len(t.Streams) == 0 || err != nil {
			continue
		}
		if fault := h.checkStreamsOf(t, entrances); fault != nil {
			faults = append(faults, fmt.Errorf("table %s has streams, but %w", t.Name, fault))
		}
	}
	if err := errors.Join(faults...); err != nil {
		return err
	}
	for _, e := range entrances {
		if at := slices.IndexFunc(e.routes, func(r streams.Route) bool { return r.Loss != nil }); at >= 0 {
			h.settings.Logger.Warn("Some rows will not name their stream",
				zap.String("cause", e.routes[at].Loss.Error()))
		}
	}
	return nil
}

func (h *handle) checkStreamsOf(t ingest.Table, entrances []entrance) error {
	if len(entrances) == 0 {
		return errors.New("no lakehouse_streams extension is running to tell a request's stream; " +
			"declare one, list it under service.extensions, and attach it to the receiver")
	}
	unknown, isReached := slices.Clone(t.Streams), false
	for _, e := range entrances {
		isListed := func(stream string) bool { return slices.Contains(e.streams, stream) }
		if !slices.ContainsFunc(t.Streams, isListed) {
			continue
		}
		unknown = slices.DeleteFunc(unknown, isListed)
		for _, route := range e.routes {
			if signal, err := request.ParseSignal(route.Signal); err != nil || !t.Layout.Takes(signal) {
				continue
			}
			if route.Loss != nil {
				return route.Loss
			}
			isReached = true
		}
	}
	switch {
	case len(unknown) == len(t.Streams):
		return fmt.Errorf("the lakehouse_streams extension lists none of %q; "+
			"add them there, mend their names, or remove the table", unknown)
	case !isReached:
		return errors.New("no pipeline brings it records from a receiver that uses the lakehouse_streams extension; " +
			"put the extension in the receiver's middlewares for HTTP, and in its auth for gRPC")
	case len(unknown) > 0:
		h.settings.Logger.Warn("A table names streams that the lakehouse_streams extension does not list",
			zap.String("table", t.Name), zap.Strings("streams", unknown))
	}
	return nil
}
