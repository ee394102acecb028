package lakehouseexporter

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/consumer/consumererror"
	"go.opentelemetry.io/collector/exporter"
	"go.opentelemetry.io/collector/exporter/exportertest"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"
	"google.golang.org/grpc/codes"
	grpcstatus "google.golang.org/grpc/status"

	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/sample"
)

// nopSettings always gives the same id, which names the journal's folder.
func nopSettings() exporter.Settings {
	settings := exportertest.NewNopSettings(NewFactory().Type())
	settings.ID = component.NewID(NewFactory().Type())
	return settings
}

func newLogs(t *testing.T, config *Config) exporter.Logs {
	require.NoError(t, config.Validate())
	logs, err := NewFactory().CreateLogs(t.Context(), nopSettings(), config)
	require.NoError(t, err)
	return logs
}

func start(t *testing.T, c component.Component) {
	require.NoError(t, c.Start(t.Context(), componenttest.NewNopHost()))
	t.Cleanup(func() { require.NoError(t, c.Shutdown(context.Background())) })
}

func oneLog() (plog.Logs, pcommon.Value) {
	logs := plog.NewLogs()
	return logs, logs.ResourceLogs().AppendEmpty().ScopeLogs().AppendEmpty().LogRecords().AppendEmpty().Body()
}

func TestTheSignalsShareOneServiceUntilTheLastStops(t *testing.T) {
	ctx, lake := t.Context(), t.TempDir()
	config := configOf(t, keys{"url": lake})
	logs := newLogs(t, config)
	metrics, err := NewFactory().CreateMetrics(ctx, nopSettings(), config)
	require.NoError(t, err)
	traces, err := NewFactory().CreateTraces(ctx, nopSettings(), config)
	require.NoError(t, err)
	// A journal has one owner, so all three can start only if they share it.
	start(t, logs)
	start(t, metrics)
	start(t, traces)
	rival := newLogs(t, configOf(t, keys{"url": lake}))
	require.ErrorContains(t, rival.Start(ctx, componenttest.NewNopHost()), "in use by another collector")

	shop := sample.NewShop(1)
	sent := []*request.Request{
		shop.Next(request.Logs, 10), shop.Next(request.Metrics, 20), shop.Next(request.Traces, 30),
	}
	require.NoError(t, logs.ConsumeLogs(ctx, sent[0].Logs))
	require.NoError(t, metrics.ConsumeMetrics(ctx, sent[1].Metrics))
	for _, stopped := range []component.Component{logs, logs, metrics} { // A second stop must not count.
		require.NoError(t, stopped.Shutdown(ctx))
	}
	require.NoError(t, traces.ConsumeTraces(ctx, sent[2].Traces))
	require.NoError(t, traces.Shutdown(ctx))

	for i, table := range []string{"logs", "metrics", "traces"} {
		entry, err := os.ReadFile(filepath.Join(lake, table, "_delta_log/00000000000000000000.json"))
		require.NoError(t, err)
		require.Contains(t, string(entry), fmt.Sprintf(`"numOutputRows":"%d"`, sent[i].Records()), table)
	}
	start(t, newLogs(t, config)) // The last stop has given the journal up.
}

func TestAStartThatFailsGivesTheJournalUp(t *testing.T) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer taken.Close()
	lake := t.TempDir()
	failed := newLogs(t, configOf(t, keys{"url": lake, "status": keys{"endpoint": taken.Addr().String()}}))
	require.ErrorContains(t, failed.Start(t.Context(), componenttest.NewNopHost()), "status: ")
	logs, _ := oneLog()
	require.ErrorContains(t, failed.ConsumeLogs(t.Context(), logs), "has not started")
	require.NoError(t, failed.Shutdown(t.Context()))
	start(t, newLogs(t, configOf(t, keys{"url": lake})))
}

func TestARequestThatCanNeverBeTakenIsRefusedForGood(t *testing.T) {
	logs := newLogs(t, configOf(t, keys{"url": t.TempDir(), "journal": keys{"max_size": "64KiB"}}))
	start(t, logs)
	large, body := oneLog()
	body.SetStr(strings.Repeat("x", 100_000))
	deep, body := oneLog()
	for range request.MaxDepth + 1 {
		body = body.SetEmptySlice().AppendEmpty()
	}
	for cause, refused := range map[string]plog.Logs{"larger than the journal": large, "nested deeper": deep} {
		err := logs.ConsumeLogs(t.Context(), refused)
		require.ErrorContains(t, err, cause)
		require.True(t, consumererror.IsPermanent(err), cause)
		require.Equal(t, codes.InvalidArgument, grpcstatus.Code(err), cause)
	}
}

func TestARequestThatMayStillBeCommittedIsRetriedOnlyIfThatCannotDoubleIt(t *testing.T) {
	for _, c := range []struct {
		name                   string
		deduplicate            any
		fine, retry, permanent bool
	}{
		{name: "only the sender retries", deduplicate: "0s"},
		{name: "a retry would double it", deduplicate: "0s", retry: true, permanent: true},
		{name: "a retry is dropped as a resend", deduplicate: "1m", retry: true},
		{name: "by default, a log with no time would be doubled", retry: true, permanent: true},
		{name: "by default, a finely timed log is recognised", fine: true, retry: true},
	} {
		t.Run(c.name, func(t *testing.T) {
			logs := newLogs(t, configOf(t, keys{
				"url": t.TempDir(), "ack": "commit", "commit": keys{"interval": "1h"},
				"timeout": "250ms", "deduplicate": c.deduplicate,
				"retry_on_failure": keys{"enabled": c.retry, "max_elapsed_time": "1ms"},
			}))
			start(t, logs)
			sent, _ := oneLog()
			if c.fine {
				sent = sample.NewShop(1).Next(request.Logs, 1).Logs
			}
			err := logs.ConsumeLogs(t.Context(), sent)
			require.ErrorContains(t, err, "not committed yet")
			require.Equal(t, c.permanent, consumererror.IsPermanent(err))
			if c.permanent {
				require.Equal(t, codes.Unavailable, grpcstatus.Code(err)) // The sender may still try again.
			}
		})
	}
}

func TestARefusalIsOneLineThatAdvisesNeitherAQueueNorRetries(t *testing.T) {
	settings := nopSettings()
	core, logged := observer.New(zap.ErrorLevel)
	settings.Logger = zap.New(core, zap.AddStacktrace(zap.ErrorLevel))
	config := configOf(t, keys{"url": t.TempDir(), "ack": "commit", "commit": keys{"interval": "1h"}, "timeout": "1ms"})
	logs, err := NewFactory().CreateLogs(t.Context(), settings, config)
	require.NoError(t, err)
	start(t, logs)
	sent, _ := oneLog()
	require.Error(t, logs.ConsumeLogs(t.Context(), sent))
	require.Equal(t, "Exporting failed. Rejecting data.", logged.All()[0].Message)
	require.Empty(t, logged.All()[0].Stack)
}

func TestOnlyASenderThatHearsARefusalIsTakenToRetry(t *testing.T) {
	direct := newHandle(nopSettings(), configOf(t, keys{}), request.Logs)
	queued := newHandle(nopSettings(), configOf(t, keys{"sending_queue": keys{"queue_size": 1}}), request.Logs)
	overHTTP := context.WithValue(t.Context(), http.ServerContextKey, &http.Server{})
	require.True(t, direct.senderRetries(overHTTP))
	require.False(t, direct.senderRetries(t.Context()))
	require.False(t, queued.senderRetries(overHTTP))
}
