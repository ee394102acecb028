package ingest_test

import (
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/otel-lakehouse/lakehouse/internal/ingest"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rows"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rowstest"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/sample"
)

func TestRecordsThatNoTableTakesAreCountedAndLoggedOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var first, second sink
		o := options(t, &first, &second)
		for i, body := range []string{"a", "b"} {
			o.Tables[i].Streams, o.Tables[i].Layout = []string{"shop/web"}, layoutOf(t, request.Logs)
			o.Tables[i].Layout.Where = func(r *rows.Row) bool { return r.Log.Body().Str() == body }
		}
		core, logged := observer.New(zap.WarnLevel)
		o.Logger = zap.New(core)
		engine := start(t, o)
		for range 2 {
			ofWeb := rowstest.LogsAt(request.NewEnvelope().Time, "a", "b", "c")
			ofWeb.Stream = request.Stream{Project: "shop", Source: "web"}
			for _, r := range []*request.Request{ofWeb, logs(1), sample.NewShop(1).Next(request.Traces, 7)} {
				require.NoError(t, engine.Accept(t.Context(), r))
			}
		}
		require.NoError(t, engine.Stop(t.Context()))

		require.EqualValues(t, 4, first.rows.Load()+second.rows.Load())
		require.Equal(t, map[ingest.Untaken]int64{
			{Signal: request.Logs, Setting: "where"}:     2,
			{Signal: request.Logs, Setting: "streams"}:   20,
			{Signal: request.Traces, Setting: "signals"}: 14,
		}, engine.Status().Untaken)
		require.Equal(t, 3, logged.FilterMessageSnippet("No table takes").Len())
	})
}
