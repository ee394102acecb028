// Package streamsextension is the lakehouse_streams extension. It gives each
// application a URL and a secret on the stock OTLP receiver: as a middleware for
// HTTP, and as an authenticator for gRPC.
package streamsextension

import (
	"context"
	"net/http"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/extension"
	"go.opentelemetry.io/collector/extension/extensionauth"
	"go.opentelemetry.io/collector/extension/extensioncapabilities"
	"go.opentelemetry.io/collector/extension/extensionmiddleware"

	"github.com/otel-lakehouse/lakehouse/internal/telemetry/streams"
)

// NewFactory returns the extension's factory.
func NewFactory() extension.Factory {
	return extension.NewFactory(component.MustNewType("lakehouse_streams"),
		func() component.Config { return &Config{} },
		func(_ context.Context, set extension.Settings, config component.Config) (extension.Extension, error) {
			registry, err := config.(*Config).registry()
			streams.PathHider{}.Register(set.TracerProvider)
			return &gate{Registry: registry, id: set.ID}, err
		},
		component.StabilityLevelAlpha)
}

type gate struct {
	component.StartFunc
	component.ShutdownFunc
	*streams.Registry
	id        component.ID
	pipelines *pipelines // nil until the collector has shown its config
}

var (
	_ extensionauth.Server                        = (*gate)(nil)
	_ extensionmiddleware.HTTPServer              = (*gate)(nil)
	_ extensioncapabilities.ConfigSnapshotWatcher = (*gate)(nil)
	_ streams.Router                              = (*gate)(nil)
)

// GetHTTPHandler implements extensionmiddleware.HTTPServer.
func (g *gate) GetHTTPHandler(context.Context) (extensionmiddleware.WrapHTTPHandlerFunc, error) {
	return func(_ context.Context, next http.Handler) (http.Handler, error) { return g.Wrap(next), nil }, nil
}

// NotifyConfigSnapshot implements extensioncapabilities.ConfigSnapshotWatcher. It comes before the exporters start.
func (g *gate) NotifyConfigSnapshot(_ context.Context, snapshot extensioncapabilities.ConfigSnapshot) (err error) {
	if config := snapshot.Effective(); config != nil {
		g.pipelines, err = pipelinesOf(config)
	}
	return err
}

// RoutesTo implements streams.Router.
func (g *gate) RoutesTo(exporter string) (_ []streams.Route, isKnown bool) {
	if g.pipelines == nil {
		return nil, false
	}
	return g.pipelines.routes(g.id.String(), exporter), true
}
