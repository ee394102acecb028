package serve_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/jobs/upkeep"
	"github.com/otel-lakehouse/lakehouse/internal/read/readtest"
	"github.com/otel-lakehouse/lakehouse/internal/read/serve/servetest"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/deltatable"
	"github.com/otel-lakehouse/lakehouse/internal/table/scanner"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
)

func cachedBytes(t *testing.T, lake *servetest.Lake, cache string) (size float64) {
	_, rest, _ := strings.Cut(lake.Get(http.StatusOK, "/metrics"), fmt.Sprintf("_cache_bytes{cache=%q} ", cache))
	_, err := fmt.Sscan(rest, &size)
	require.NoError(t, err)
	return size
}

func TestTheCachesKeepOnlyTheFilesThatTheTablesStillHave(t *testing.T) {
	for _, tables := range [][]string{{"logs"}, {"logs", "audit"}} {
		synctest.Test(t, func(t *testing.T) {
			lake := servetest.New(t)
			lake.Config.Cache, lake.Config.Tables[request.Logs] = &scanner.Cache{}, tables
			readtest.Commit(t, lake.Bucket, table.Delta.Ref("audit"), "otel", shop(request.Logs, 1, 10)...)
			logs := deltatable.New(lake.Bucket.Store, table.Delta.Ref("logs"), 0)
			mergeAndAsk := func() (results, footers float64) {
				lake.Commit(shop(request.Logs, 2, 2000)...)
				_, err := upkeep.Compact(t.Context(), logs, upkeep.Policy{TargetSize: 1 << 30, All: true}, nil)
				require.NoError(t, err)
				time.Sleep(time.Minute)
				require.NotEmpty(t, count(lake))

				time.Sleep(time.Minute)
				lake.Get(http.StatusOK, lokiQuery, "query", "vector(1)") // It looks at the tables, and reads no file.
				synctest.Wait()
				return cachedBytes(t, lake, "results"), cachedBytes(t, lake, "footers")
			}

			results, footers := mergeAndAsk()
			require.Positive(t, results)
			require.Positive(t, footers)
			for range 2 {
				laterResults, laterFooters := mergeAndAsk()
				require.InEpsilon(t, results, laterResults, 0.2, tables)
				require.InEpsilon(t, footers, laterFooters, 0.2, tables)
			}
		})
	}
}
