// Package lakehouse is an OpenTelemetry Collector exporter that commits logs,
// metrics and traces to Delta tables or Hive-partitioned Parquet archives, on a
// disk, S3, GCS or Azure. To build it into a distro, give ocb this module's path.
package lakehouse

import (
	"go.opentelemetry.io/collector/exporter"

	"github.com/otel-lakehouse/lakehouse/exporter/lakehouseexporter"
)

// Config holds the exporter's settings.
type Config = lakehouseexporter.Config

// NewFactory returns the exporter's factory.
func NewFactory() exporter.Factory { return lakehouseexporter.NewFactory() }
