package loopback

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/test/distro"
)

const seaweedUsers = `{"identities": [{
	"name": "test", "credentials": [{"accessKey": "test", "secretKey": "test"}], "actions": ["Admin"]
}]}`

// SeaweedFS returns the URL of a prefix in a new bucket. It skips the test unless
// weed is on the PATH, as it is in `make kafka`.
func SeaweedFS(t testing.TB) string {
	program, err := exec.LookPath("weed")
	if err != nil {
		t.Skip("weed is not on the PATH")
	}
	UseDummyAWSCredentials(t)
	dir, port := t.TempDir(), freePort()
	users := filepath.Join(dir, "users.json")
	require.NoError(t, os.WriteFile(users, []byte(seaweedUsers), 0o600))
	server := exec.Command(program, "server", "-dir="+dir, "-ip=127.0.0.1", "-ip.bind=127.0.0.1",
		"-master.telemetry=false", "-master.peers=none", "-master.volumeSizeLimitMB=256",
		"-volume.max=32", "-volume.minFreeSpace=100MiB", "-filer.localSocket=filer.sock",
		"-s3", "-s3.config="+users, "-s3.localSocket=s3.sock", "-s3.port.iceberg=0", "-s3.port="+port)
	for _, flag := range []string{
		"-master.port", "-master.port.grpc", "-volume.port", "-volume.port.grpc",
		"-filer.port", "-filer.port.grpc", "-s3.port.grpc",
	} {
		port := freePort()
		server.Args = append(server.Args, flag+"="+port)
		t.Cleanup(func() { removeSeaweedSockets(port) })
	}
	startServer(t, server)
	address := "127.0.0.1:" + port
	require.Eventually(t, func() bool { return distro.Listening(address) }, time.Minute, 50*time.Millisecond)

	client := s3.New(s3.Options{
		Region: "us-east-1", BaseEndpoint: aws.String("http://" + address), UsePathStyle: true,
		Credentials: credentials.NewStaticCredentialsProvider("test", "test", ""),
	})
	bucket := aws.String("lake")
	_, err = client.CreateBucket(t.Context(), &s3.CreateBucketInput{Bucket: bucket})
	require.NoError(t, err)
	// The gateway listens before the volume server has joined. After the first write, the master
	// waits about 15 seconds for more servers, and holds up other writes meanwhile.
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		for range 2 {
			object := &s3.PutObjectInput{Bucket: bucket, Key: aws.String("ready"), Body: strings.NewReader("yes")}
			_, err := client.PutObject(t.Context(), object)
			require.NoError(c, err)
		}
	}, time.Minute, 200*time.Millisecond)
	return s3URL("http://" + address)
}

// removeSeaweedSockets deletes the Unix socket that SeaweedFS opens beside a gRPC port. No flag moves it.
func removeSeaweedSockets(port string) {
	sockets, _ := filepath.Glob("/tmp/seaweedfs-*-" + port + ".sock")
	for _, socket := range sockets {
		_ = os.Remove(socket)
	}
}
