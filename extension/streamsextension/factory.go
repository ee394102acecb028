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
	"go.opentelemetry.io/collector/extension/extensionmiddleware"

	"github.com/otel-lakehouse/lakehouse/internal/telemetry/streams"
)

// NewFactory returns the extension's factory.
func NewFactory() extension.Factory {
	return extension.NewFactory(component.MustNewType("lakehouse_streams"),
		func() component.Config { return &Config{} },
		func(_ context.Context, _ extension.Settings, config component.Config) (extension.Extension, error) {
			registry, err := config.(*Config).registry()
			return &gate{Registry: registry}, err
		},
		component.StabilityLevelAlpha)
}

type gate struct {
	component.StartFunc
	component.ShutdownFunc
	*streams.Registry
}

var (
	_ extensionauth.Server           = (*gate)(nil)
	_ extensionmiddleware.HTTPServer = (*gate)(nil)
	_ streams.Lister                 = (*gate)(nil)
)

// GetHTTPHandler implements extensionmiddleware.HTTPServer.
func (g *gate) GetHTTPHandler(context.Context) (extensionmiddleware.WrapHTTPHandlerFunc, error) {
	return func(_ context.Context, next http.Handler) (http.Handler, error) { return g.Wrap(next), nil }, nil
}
