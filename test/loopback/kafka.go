package loopback

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/otel-lakehouse/lakehouse/test/distro"
)

const kafkaProperties = `
process.roles=broker,controller
node.id=1
listeners=PLAINTEXT://%[1]s,CONTROLLER://%[2]s
advertised.listeners=PLAINTEXT://%[1]s
controller.listener.names=CONTROLLER
controller.quorum.voters=1@%[2]s
log.dirs=%[3]s
offsets.topic.replication.factor=1
offsets.topic.num.partitions=1
`

// Kafka returns the address of a new broker in KRaft mode. It skips the test unless
// KAFKA_JARS names a folder with Kafka's jars, as it does in `make kafka`.
func Kafka(t testing.TB) string {
	jars := os.Getenv("KAFKA_JARS")
	if jars == "" {
		t.Skip("KAFKA_JARS is not set")
	}
	java := func(arguments ...string) *exec.Cmd {
		options := []string{"-Xmx512m", "-XX:TieredStopAtLevel=1", "-cp", filepath.Join(jars, "*")}
		return exec.Command("java", append(options, arguments...)...)
	}
	dir, address := t.TempDir(), distro.FreeAddress()
	config := filepath.Join(dir, "server.properties")
	properties := fmt.Appendf(nil, kafkaProperties, address, distro.FreeAddress(), filepath.Join(dir, "data"))
	require.NoError(t, os.WriteFile(config, properties, 0o600))
	out, err := java("kafka.tools.StorageTool", "format", "--cluster-id", "lakehouse", "-c", config).CombinedOutput()
	require.NoError(t, err, "%s", out)
	startServer(t, java("kafka.Kafka", config))
	require.Eventually(t, func() bool { return distro.Listening(address) }, time.Minute, 50*time.Millisecond)
	return address
}

// FakeKafka returns the addresses of a broker in this process, which has the topics of examples/kafka.yaml.
func FakeKafka(t testing.TB, partitions int32) []string {
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1),
		kfake.SeedTopics(partitions, "otlp_logs", "otlp_logs_json", "otlp_metrics", "otlp_spans"))
	require.NoError(t, err)
	t.Cleanup(cluster.Close)
	return cluster.ListenAddrs()
}

// Acknowledged returns for how many messages a consumer group has committed offsets.
func Acknowledged(t require.TestingT, admin *kadm.Client, group string) (total int64) {
	offsets, err := admin.FetchOffsets(context.Background(), group)
	require.NoError(t, err)
	offsets.Each(func(offset kadm.OffsetResponse) { total += offset.At })
	return total
}
