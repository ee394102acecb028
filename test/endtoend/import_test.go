package endtoend

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/storage/connect"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/test/distro"
	"github.com/otel-lakehouse/lakehouse/test/loopback"
)

func TestImportReadsABucketOrOneOfItsObjects(t *testing.T) {
	t.Parallel()
	url, lake := loopback.S3(t, nil), t.TempDir()
	var stores connect.Cache
	bucket, err := stores.Open(t.Context(), url)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, stores.Close()) })
	for _, key := range []string{"year=2026/a.pb", "year=2026/b.pb", "year=2027/c.pb", "year=2026/.partial"} {
		data, _ := distro.NumberedLogs(key).Proto()
		require.NoError(t, bucket.Put(t.Context(), key, store.Bytes(data)))
	}
	under := func(key string) string { return strings.Replace(url, "?", "/"+key+"?", 1) }
	for _, step := range [][2]string{{under("year=2026/b.pb"), "10"}, {under("year=2026/"), "20"}, {url, "30"}} {
		lakehouse(t, "import", lake, step[0])
		require.Equal(t, step[1], answer(t, lake, "select count(*) from logs"))
	}
	_, err = distro.Lakehouse(t.Context(), "import", lake, url, under("year=2062"))
	require.ErrorContains(t, err, "there are no files in s3://")
}
