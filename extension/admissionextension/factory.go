// Package admissionextension is the lakehouse_admission extension. As a middleware of a receiver, for HTTP and gRPC,
// it bounds the bytes of the requests that are being read, decoded and answered.
//
// Nothing later in a pipeline can do that, since a request has been decoded by then. Nor can the memory limiter,
// which looks at the heap now and then, and lets a whole burst in meanwhile.
package admissionextension

import (
	"context"
	"fmt"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/extension"

	"github.com/otel-lakehouse/lakehouse/internal/service/settings"
)

const defaultMaxSize = 64 << 20

// Config holds the extension's settings.
type Config struct {
	// MaxSize is the uncompressed size of the requests that the receivers work on at once. At least 64KiB.
	MaxSize settings.Size `mapstructure:"max_size"`
}

// Validate reports a wrong setting by its key.
func (c *Config) Validate() error {
	if err := c.MaxSize.Check(); err != nil {
		return fmt.Errorf("max_size: %w", err)
	}
	return nil
}

// NewFactory returns the extension's factory.
func NewFactory() extension.Factory {
	return extension.NewFactory(component.MustNewType("lakehouse_admission"),
		func() component.Config { return &Config{MaxSize: defaultMaxSize} },
		func(_ context.Context, set extension.Settings, config component.Config) (extension.Extension, error) {
			return newGate(set, config.(*Config))
		},
		component.StabilityLevelAlpha)
}
