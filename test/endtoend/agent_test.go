package endtoend

import (
	"flag"
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/otel-lakehouse/lakehouse/test/distro"
)

var kubernetes = flag.Bool("kubernetes", false, "check the Helm values with the distro of `make kubernetes`")

func readYAML(t *testing.T, path string) settings {
	content, err := distro.ReadConfig("../../" + path)
	require.NoError(t, err)
	return content
}

func TestTheUsualProcessorsAndConnectorsWorkBeforeTheExporter(t *testing.T) {
	t.Parallel()
	lake := t.TempDir()
	c := collector(t, settings{"url": lake})
	var more settings
	require.NoError(t, yaml.Unmarshal([]byte(`
processors:
  attributes: {actions: [{key: card, value: "4111", action: insert}]}
  resource: {attributes: [{key: service.name, value: shop, action: upsert}]}
  redaction: {allow_all_keys: true, blocked_values: ["4111"]}
  probabilistic_sampler: {sampling_percentage: 100}
  tail_sampling: {decision_wait: 1s, policies: [{name: all, type: always_sample}]}
connectors:
  forward: {}
  span_metrics: {}
  routing:
    table: [{context: log, condition: 'body == "a/3"', pipelines: [logs/out]}]
pipelines:
  logs: {receivers: [otlp], processors: [attributes, resource, redaction], exporters: [forward]}
  logs/route: {receivers: [forward], exporters: [routing]}
  logs/out: {receivers: [routing], exporters: [lakehouse]}
  traces: {receivers: [otlp], processors: [probabilistic_sampler, tail_sampling], exporters: [span_metrics]}
  metrics: {receivers: [span_metrics], exporters: [lakehouse]}`), &more))
	c.Set(more["processors"], "processors")
	c.Set(more["connectors"], "connectors")
	c.Set(more["pipelines"], "service", "pipelines")
	require.NoError(t, c.Start())
	require.NoError(t, c.Send(distro.NumberedLogs("a")))
	require.NoError(t, c.Stop())
	const stored = "select otel_body, otel_service_name, otel_attributes['card'] from logs"
	require.Equal(t, "a/3,shop,****", answer(t, lake, stored))
}

func TestTheKubernetesDistroHasAllOfTheUsualOne(t *testing.T) {
	usual, larger := readYAML(t, "builder-config.yaml"), readYAML(t, "builder-config-k8s.yaml")
	for _, kind := range []string{"receivers", "processors", "connectors", "exporters", "extensions", "replaces"} {
		require.Subset(t, larger[kind], usual[kind])
	}
}

// Validation creates the components, but starts none. Of those in the values, none connects before its start.
func TestTheHelmValuesHoldValidConfigs(t *testing.T) {
	t.Parallel()
	program, roles := "otelcol-lakehouse", []string{"gateway"}
	if *kubernetes {
		program, roles = "otelcol-lakehouse-k8s", []string{"gateway", "agent"}
	}
	for _, role := range roles {
		config := readYAML(t, "deploy/helm/"+role+".yaml")["alternateConfig"].(settings)
		if kubelet, has := config["receivers"].(settings)["kubelet_stats"].(settings); has {
			kubelet["auth_type"] = "none" // A service account's token is read at once, and only a pod has one.
		}
		text, err := yaml.Marshal(config)
		require.NoError(t, err)
		validate := exec.Command(distro.Program(program), "validate", "--config", "yaml:"+string(text))
		validate.Env = append(os.Environ(),
			"MY_POD_IP=127.0.0.1", "NODE_IP=127.0.0.1", "NODE_NAME=node", "NAMESPACE=otel", "LAKE_URL="+t.TempDir())
		out, err := validate.CombinedOutput()
		require.NoError(t, err, "%s: %s", role, out)
	}
}
