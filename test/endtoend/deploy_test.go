package endtoend

import (
	"bytes"
	"os"
	"testing"

	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	config "github.com/otel-lakehouse/lakehouse/internal/service/settings"
	"github.com/otel-lakehouse/lakehouse/test/distro"
)

// podOfStatefulSet returns the spec of the pods in the manifest's last document.
func podOfStatefulSet(t *testing.T) settings {
	text, err := os.ReadFile("../../deploy/kubernetes.yaml")
	require.NoError(t, err)
	var set settings
	require.NoError(t, yaml.Unmarshal(text[bytes.LastIndex(text, []byte("\n---\n")):], &set))
	return distro.Section(set, "spec", "template", "spec")
}

func TestAPodHasTimeToReadAFullJournalFromASlowVolume(t *testing.T) {
	const bytesPerSecond = 6 << 20
	container := podOfStatefulSet(t)["containers"].([]any)[0].(settings)
	for _, pod := range []settings{
		container, readYAML(t, "deploy/helm/gateway.yaml"), readYAML(t, "deploy/helm/agent.yaml"),
	} {
		probe := distro.Section(pod, "startupProbe")
		require.Equal(t, settings{"path": "/", "port": 13133}, probe["httpGet"])
		seconds := probe["periodSeconds"].(int) * probe["failureThreshold"].(int)
		require.GreaterOrEqual(t, config.Size(seconds)*bytesPerSecond, config.Default().Journal.MaxSize)
	}
}

func TestEachDeploymentSpillsToADisk(t *testing.T) {
	onDisk := settings{"name": "scratch", "emptyDir": settings{}}
	require.Contains(t, podOfStatefulSet(t)["volumes"], onDisk)
	require.Contains(t, readYAML(t, "deploy/helm/gateway.yaml")["extraVolumes"], onDisk)
	unit, err := os.ReadFile("../../deploy/otelcol-lakehouse.service")
	require.NoError(t, err)
	require.Contains(t, string(unit), "\nCacheDirectory=lakehouse\nEnvironment=TMPDIR=%C/lakehouse\n")
}
