// Package loopback starts the servers that tests use in place of S3, GCS, Azure and Kafka.
// They listen on 127.0.0.1, and take dummy credentials.
package loopback

import (
	"context"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob"
	"github.com/fsouza/fake-gcs-server/fakestorage"
	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"
	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/test/distro"
)

// S3 returns the URL of a prefix in a new bucket. If intercept is set, it sees each
// request first, and returns whether to pass it on.
func S3(t testing.TB, intercept func(http.ResponseWriter, *http.Request) bool) string {
	return MeteredS3(t, new(atomic.Int64), intercept)
}

// MeteredS3 is S3 that adds up the bytes of its answers' bodies.
func MeteredS3(t testing.TB, sent *atomic.Int64, intercept func(http.ResponseWriter, *http.Request) bool) string {
	UseDummyAWSCredentials(t)
	backend := s3mem.New()
	require.NoError(t, backend.CreateBucket("lake"))
	fake := gofakes3.New(backend).Server()
	var writing sync.Mutex // S3 checks a condition and writes in one step.
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if intercept != nil && !intercept(w, r) {
			return
		}
		if r.Header.Get("If-None-Match") == "*" && r.URL.Query().Has("uploadId") {
			writing.Lock()
			defer writing.Unlock()
			// gofakes3 does not apply the condition to an upload in parts.
			if _, err := backend.HeadObject("lake", strings.TrimPrefix(r.URL.Path, "/lake/")); err == nil {
				http.Error(w, "<Error><Code>PreconditionFailed</Code></Error>", http.StatusPreconditionFailed)
				return
			}
		}
		fake.ServeHTTP(countingWriter{w, sent}, r)
	}))
	t.Cleanup(server.Close)
	return s3URL(server.URL)
}

type countingWriter struct {
	http.ResponseWriter
	sent *atomic.Int64
}

func (w countingWriter) Write(body []byte) (int, error) {
	w.sent.Add(int64(len(body)))
	return w.ResponseWriter.Write(body)
}

func s3URL(endpoint string) string {
	return "s3://lake/otel?region=us-east-1&use_path_style=true&endpoint=" + endpoint
}

// UseDummyAWSCredentials keeps the SDK, in the test and in the programs that it starts, from looking for real ones.
// They stay for the rest of the process, so that tests can run in parallel.
func UseDummyAWSCredentials(t testing.TB) {
	for name, value := range map[string]string{
		"AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test", "AWS_EC2_METADATA_DISABLED": "true",
		"AWS_PROFILE": "",
	} {
		require.NoError(t, os.Setenv(name, value))
	}
}

// GCS returns the URL of a prefix in a new bucket.
func GCS(t testing.TB) string {
	address := distro.FreeAddress()
	server, err := fakestorage.NewServerWithOptions(fakestorage.Options{
		Scheme: "http", Host: "127.0.0.1", Port: netip.MustParseAddrPort(address).Port(), PublicHost: address,
	})
	require.NoError(t, err)
	t.Cleanup(server.Stop)
	server.CreateBucketWithOpts(fakestorage.CreateBucketOpts{Name: "lake"})
	return GCSAt(t, address)
}

// GCSAt returns the URL of a prefix in the bucket "lake" of a server that the test runs.
func GCSAt(t testing.TB, address string) string {
	t.Setenv("STORAGE_EMULATOR_HOST", address)
	t.Setenv("GCE_METADATA_HOST", address) // Nothing may look for a real metadata server.
	return "gs://lake/otel?anonymous=true"
}

// gocloud reads Azure's credentials once in a process, so all servers share them.
const azureAccount, azureKey = "account", "ZHVtbXk="

// Azure returns the URL of a prefix in a new container. It skips the test unless
// Azurite is on the PATH, as it is in `make interop`.
func Azure(t testing.TB) string {
	program, err := exec.LookPath("azurite-blob")
	if err != nil {
		t.Skip("azurite-blob is not on the PATH")
	}
	address := distro.FreeAddress()
	_, port, _ := net.SplitHostPort(address)
	t.Setenv("AZURITE_ACCOUNTS", azureAccount+":"+azureKey)
	server := exec.Command(program, "--blobHost", "127.0.0.1", "--blobPort", port,
		"--disableTelemetry", "--inMemoryPersistence", "--skipApiVersionCheck", "--silent")
	startServer(t, server)
	require.Eventually(t, func() bool { return distro.Listening(address) }, time.Minute, 50*time.Millisecond)
	connection := "DefaultEndpointsProtocol=http;AccountName=" + azureAccount + ";AccountKey=" + azureKey +
		";BlobEndpoint=http://" + address + "/" + azureAccount + ";"
	client, err := azblob.NewClientFromConnectionString(connection, nil)
	require.NoError(t, err)
	_, err = client.CreateContainer(context.Background(), "lake", nil)
	require.NoError(t, err)
	return AzureAt(t, address)
}

// AzureAt returns the URL of a prefix in the container "lake" of a server that the test runs.
func AzureAt(t testing.TB, address string) string {
	t.Setenv("AZURE_STORAGE_ACCOUNT", azureAccount)
	t.Setenv("AZURE_STORAGE_KEY", azureKey)
	return "azblob://lake/otel?protocol=http&localemu=true&domain=" + address
}
