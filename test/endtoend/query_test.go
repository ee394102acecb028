package endtoend

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/telemetry/otlpfile"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/sample"
	"github.com/otel-lakehouse/lakehouse/test/distro"
	"github.com/otel-lakehouse/lakehouse/test/loopback"
)

func TestQueryOnABucketFetchesOnlyThePeriodIntoABoundedCache(t *testing.T) {
	var threeDays bytes.Buffer
	shop := sample.NewShop(1)
	for range 3 {
		require.NoError(t, otlpfile.WriteFramed(&threeDays, shop.Next(request.Logs, 100)))
		shop.Now = shop.Now.Add(24 * time.Hour)
	}
	file := filepath.Join(t.TempDir(), "logs.pb")
	require.NoError(t, os.WriteFile(file, threeDays.Bytes(), 0o600))
	lake := loopback.S3(t, nil)
	lakehouse(t, "import", lake, file)

	cache := t.TempDir()
	query := func(arguments ...string) []string {
		return append([]string{"query", lake, "--format", "csv", "--cache-dir", cache}, arguments...)
	}
	cached := func() []string {
		found, _ := filepath.Glob(cache + "/files/*/*.parquet")
		return found
	}
	out := lakehouse(t, query("select otel_date, count(*) as n from logs group by 1", "--since", "2026-01-03")...)
	require.Equal(t, "otel_date,n\n2026-01-03,100\n", out)
	require.Len(t, cached(), 1)

	info, err := os.Stat(cached()[0])
	require.NoError(t, err)
	roomForOne := fmt.Sprint("--cache-size=", info.Size()*3/2)
	out = lakehouse(t, query("select count(*) as n from logs", roomForOne, "--until", "2026-01-02")...)
	require.Equal(t, "n\n100\n", out)
	require.Len(t, cached(), 1)

	_, err = distro.Lakehouse(t.Context(), query("from logs", roomForOne)...)
	require.ErrorContains(t, err, "exit status 1")
	require.ErrorContains(t, err, "--cache-size")
}
