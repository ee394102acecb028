package streamsextension

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/confmap"
	"go.yaml.in/yaml/v3"
)

const components = `
receivers:
  otlp: {protocols: {http: {middlewares: [{id: lakehouse_streams}]}}}
  otlp/grpc: {protocols: {grpc: {auth: {authenticator: lakehouse_streams}}}}
  otlp/open: {protocols: {http: }}
processors:
  batch:
  batch/apart: {metadata_keys: [tenant, Lakehouse_Stream]}
  tail_sampling: {decision_wait: 1s}
connectors: {forward: , span_metrics: }
`

func TestRoutesTellWhereAStreamIsForgotten(t *testing.T) {
	for pipelines, want := range map[string][]string{
		`{logs: {receivers: [otlp/open], processors: [batch], exporters: [lakehouse]}}`:  nil,
		`{logs: {receivers: [otlp], processors: [batch], exporters: [lakehouse/other]}}`: nil,
		`{logs: {receivers: [otlp], processors: [batch/apart], exporters: [lakehouse]}}`: {"logs <nil>"},
		`{logs/a: {receivers: [otlp/grpc], processors: [batch], exporters: [lakehouse]}}`: {
			"logs the processor batch in",
		},
		`{traces/in: {receivers: [otlp], processors: [tail_sampling], exporters: [forward, span_metrics]},
		  traces/out: {receivers: [forward], exporters: [lakehouse]},
		  logs/in: {receivers: [otlp], exporters: [forward]}, logs/out: {receivers: [forward], exporters: [lakehouse]},
		  metrics: {receivers: [span_metrics], exporters: [lakehouse]}}`: {
			"logs <nil>", "traces the processor tail_sampling in the pipeline traces/in",
		},
	} {
		var config keys
		require.NoError(t, yaml.Unmarshal([]byte(components+"service: {pipelines: "+pipelines+"}"), &config))
		p, err := pipelinesOf(confmap.NewFromStringMap(config))
		require.NoError(t, err)
		routes := p.routes("lakehouse_streams", "lakehouse")
		require.Len(t, routes, len(want), pipelines)
		for i, route := range routes {
			require.Contains(t, fmt.Sprint(route.Signal, " ", route.Loss), want[i])
		}
	}
}
