package serve_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/columnartest"
	"github.com/otel-lakehouse/lakehouse/internal/jobs/upkeep"
	"github.com/otel-lakehouse/lakehouse/internal/read/readtest"
	"github.com/otel-lakehouse/lakehouse/internal/read/serve"
	"github.com/otel-lakehouse/lakehouse/internal/read/serve/servetest"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/deltatable"
	"github.com/otel-lakehouse/lakehouse/internal/table/tabletest"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/sample"
)

func TestMain(m *testing.M) {
	columnartest.WarmUp()
	m.Run()
}

const lokiQuery = "/loki/api/v1/query"

var shopEnd = sample.NewShop(1).Now.Add(time.Minute)

// countAll are the parameters of a query for the number of the shop's logs.
var countAll = []any{"query", `sum(count_over_time({service_name=~".+"}[1h]))`, "time", shopEnd.Unix()}

func shop(signal request.Signal, requests, records int) (all []*request.Request) {
	s := sample.NewShop(1)
	for range requests {
		r := s.Next(signal, records)
		r.Time = shopEnd // A bubble's clock would make the records seem to come from the future.
		all = append(all, r)
	}
	return all
}

func count(lake *servetest.Lake) string { return lake.Series(lokiQuery, countAll...)["[]"] }

func isData(key string) bool { return strings.Contains(key, "otel_date=") }

func TestANewTableAndNewCommitsAppearWithinTwoSeconds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lake := servetest.New(t)
		require.Empty(t, count(lake))
		for i, r := range shop(request.Logs, 3, 10) {
			lake.Commit(r)
			time.Sleep(2*time.Second + 1)
			require.Equal(t, fmt.Sprint(10*(i+1)), count(lake))
		}
	})
}

func TestCompactionAndVacuumUnderAQueryCostNoRowAndDoubleNone(t *testing.T) {
	lake := servetest.New(t, shop(request.Logs, 70, 3)...) // more than a scan opens at once
	var upkept sync.Once
	lake.Bucket.BeforeRead(func(ctx context.Context, key string) (err error) {
		if isData(key) {
			upkept.Do(func() {
				logs := deltatable.New(lake.Bucket.Store, table.Delta.Ref("logs"), 0)
				_, err = upkeep.Compact(ctx, logs, upkeep.Policy{TargetSize: 1 << 30, All: true}, nil)
				vacuumed, vacuumErr := logs.Vacuum(ctx, table.Vacuum{})
				if err = errors.Join(err, vacuumErr); len(vacuumed.Deleted) < 70 {
					err = errors.Join(err, errors.New("the vacuum has left files"))
				}
			})
		}
		return err
	})
	require.Equal(t, "210", count(lake))
}

func TestAQueryBeginsAnewIfAnArchiveWasRewrittenSinceItsSnapshot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lake, logs := servetest.New(t), table.Hive.Ref("logs")
		readtest.Commit(t, lake.Bucket, logs, "otel", shop(request.Logs, 1, 20)...)
		require.Equal(t, "20", count(lake))
		tabletest.RewriteAll(t, lake.Bucket, logs)
		require.Equal(t, "20", count(lake))
	})
}

func TestEachLimitRefusesWithItsFlag(t *testing.T) {
	requests := append(shop(request.Logs, 1, 200), shop(request.Metrics, 1, 200)...)
	requests = append(requests, shop(request.Traces, 1, 200)...)
	period := []any{"start", shopEnd.Add(-time.Hour).Unix(), "end", shopEnd.Unix(), "step", 10}
	queries := map[string][]any{
		"/loki/api/v1/query_range":       append(period, "query", `rate({service_name=~".+"}[1m])`),
		"/prometheus/api/v1/query_range": append(period[:6:6], "query", `{job=~".+"}`),
		"/jaeger/api/dependencies":       {"endTs", shopEnd.UnixMilli()},
	}
	for flag, lower := range map[string]func(*serve.Config){
		"--max-rows":    func(c *serve.Config) { c.Limits.Rows = 100 },
		"--max-memory":  func(c *serve.Config) { c.Limits.Memory = 2000 },
		"--max-samples": func(c *serve.Config) { c.Limits.Samples = 100 },
	} {
		lake, refused := servetest.New(t, requests...), 0
		lower(&lake.Config)
		for path, parameters := range queries {
			if flag != "--max-samples" || !strings.Contains(path, "jaeger") {
				require.Contains(t, lake.Get(http.StatusUnprocessableEntity, path, parameters...), flag)
				refused++
			}
		}
		counted := fmt.Sprintf("lakehouse_serve_refused_total{flag=%q} %d", flag, refused)
		require.Contains(t, lake.Get(http.StatusOK, "/metrics"), counted)
	}
}

// hang makes each read of a data file wait for its context. The channel receives when one has begun.
func hang(lake *servetest.Lake) chan struct{} {
	began := make(chan struct{}, 100)
	lake.Bucket.BeforeRead(func(ctx context.Context, key string) error {
		if !isData(key) {
			return nil
		}
		began <- struct{}{}
		<-ctx.Done()
		return ctx.Err()
	})
	return began
}

func TestASlowQueryEndsAtTheTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lake := servetest.New(t, shop(request.Logs, 1, 10)...)
		hang(lake)
		began := time.Now()
		require.Contains(t, lake.Get(http.StatusUnprocessableEntity, lokiQuery, countAll...), "more than 30s")
		require.Equal(t, 30*time.Second, time.Since(began))
	})
}

func TestAClientThatLeavesGivesUpItsTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lake := servetest.New(t, shop(request.Logs, 1, 10)...)
		lake.Config.Concurrent = 1
		reading, start := hang(lake), time.Now()
		ctx, leave := context.WithCancel(t.Context())
		statuses := make(chan int)
		ask := func(r *http.Request) {
			status, _ := lake.Do(r)
			statuses <- status
		}
		go ask(lake.Request(lokiQuery, countAll...).WithContext(ctx))
		<-reading
		lake.Bucket.BeforeRead(nil)
		go ask(lake.Request(lokiQuery, countAll...))
		synctest.Wait()
		require.Contains(t, lake.Get(http.StatusOK, "/metrics"), "lakehouse_serve_requests_open 2")
		leave()
		require.ElementsMatch(t, []int{499, http.StatusOK}, []int{<-statuses, <-statuses})
		require.Zero(t, time.Since(start))
	})
}

func TestAFailingStoreIsAnErrorAndNotAnEmptyAnswer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lake := servetest.New(t, shop(request.Logs, 1, 10)...)
		lake.Get(http.StatusOK, "/ready")
		lake.Bucket.BeforeRead(func(context.Context, string) error { return errors.New("access denied") })
		require.Contains(t, lake.Get(http.StatusInternalServerError, lokiQuery, countAll...), "access denied")
		time.Sleep(3 * time.Second)
		require.NotContains(t, lake.Get(http.StatusServiceUnavailable, "/ready"), "denied")
		lake.Bucket.BeforeRead(nil)
		time.Sleep(3 * time.Second)
		require.Equal(t, "10", count(lake))
	})
}

func TestATableOfAnotherSchemaFailsOnlyItsOwnAPI(t *testing.T) {
	lake := servetest.New(t)
	readtest.Commit(t, lake.Bucket, table.Delta.Ref("logs"), "pinot", shop(request.Logs, 1, 10)...)
	require.Contains(t, lake.Get(http.StatusBadRequest, lokiQuery, countAll...), "--logs-table")
	lake.Get(http.StatusOK, "/jaeger/api/services")
	lake.Get(http.StatusOK, "/ready")
}

func TestOneArchiveMayHoldAllSignals(t *testing.T) {
	lake := servetest.New(t)
	all := append(shop(request.Logs, 1, 20), shop(request.Traces, 1, 30)[0], shop(request.Metrics, 1, 54)[0])
	readtest.Commit(t, lake.Bucket, table.Hive.Ref("all"), "otel", all...)
	lake.Config.Tables = [3][]string{{"all"}, {"all"}, {"all"}}
	require.Equal(t, "20", count(lake))
	require.Len(t, servetest.Data[[]string](lake, "/jaeger/api/services"), 1)
	const series = "count(shop_requests_total)"
	require.Equal(t, "6", lake.Series("/prometheus/api/v1/query", "query", series, "time", shopEnd.Unix())["[]"])
}

func TestAStopLetsAQueryFinish(t *testing.T) {
	lake := servetest.New(t, shop(request.Logs, 1, 10)...)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	ctx, stop := context.WithCancel(t.Context())
	lake.Bucket.BeforeRead(func(context.Context, string) error {
		stop()
		return nil
	})
	server, served := lake.Server(), make(chan error)
	go func() { served <- server.Serve(ctx, listener) }()
	form := lake.Request(lokiQuery, countAll...).URL.Query()
	response, err := http.PostForm("http://"+listener.Addr().String()+lokiQuery, form)
	require.NoError(t, err)
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	require.Contains(t, string(body), `"10"`)
	require.NoError(t, <-served)
}

func TestAMetricQueryStopsWhereTheLakeIsNotYetFilled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Until(shopEnd))
		lake := servetest.New(t)
		lake.Config.LatencyOffset = serve.DefaultLatencyOffset
		logs := servetest.Scope(request.Logs, map[string]any{"service.name": "shop"})
		committed := shopEnd.Add(-30 * time.Second)
		for at := shopEnd.Add(-5 * time.Minute); at.Before(committed); at = at.Add(time.Second / 10) {
			logs.AppendEmpty()
			logs.Log.SetTimestamp(pcommon.NewTimestampFromTime(at))
		}
		lake.Commit(logs.Request)

		const rate, promQL = `sum(rate({service_name="shop"}[1m]))`, "/prometheus/api/v1/query"
		now, filled := shopEnd.Unix(), shopEnd.Add(-serve.DefaultLatencyOffset).Unix()
		steps := func(query string, start int64) []any {
			return []any{"query", query, "start", start, "end", now + 60, "step", 30}
		}
		require.Equal(t, "10", lake.Series(lokiQuery, "query", rate)["[]"])
		require.Equal(t, "10 10 10", lake.Series(lokiQuery+"_range", steps(rate, now-120)...)["[]"])
		require.Empty(t, lake.Series(lokiQuery+"_range", steps(rate, now-30)...))
		require.Equal(t, fmt.Sprint(filled), lake.Series(promQL, "query", "vector(time())", "time", now+5)["[]"])
		require.Equal(t, fmt.Sprint(now-90, now-60), lake.Series(promQL+"_range", steps("time()", now-90)...)["[]"])
		require.Empty(t, lake.Series(promQL+"_range", steps("time()", now-30)...))
	})
}

func TestAMistypedTableIsNotReady(t *testing.T) {
	lake := servetest.New(t, shop(request.Logs, 1, 10)...)
	lake.Config.Tables[request.Logs] = []string{"lgos"}
	lake.Get(http.StatusServiceUnavailable, "/ready")
	require.Contains(t, lake.Get(http.StatusNotFound, lokiQuery, countAll...), `no table "lgos"; its tables are logs`)
}

// stalled is a client that reads nothing until its channel is closed.
type stalled struct {
	*httptest.ResponseRecorder
	until chan struct{}
}

func (s stalled) Write(data []byte) (int, error) {
	<-s.until
	return len(data), nil
}

func TestClientsThatStopReadingKeepNoOtherWaiting(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lake, end, start := servetest.New(t, shop(request.Logs, 1, 10)...), make(chan struct{}), time.Now()
		defer close(end)
		for range 2 * lake.Config.Concurrent {
			go lake.Server().ServeHTTP(stalled{httptest.NewRecorder(), end}, lake.Request(lokiQuery, countAll...))
		}
		synctest.Wait()
		require.Equal(t, "10", count(lake))
		require.Zero(t, time.Since(start))
	})
}
