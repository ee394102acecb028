package replay_test

import (
	"context"
	"net"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/plog/plogotlp"
	"go.opentelemetry.io/collector/pdata/pmetric/pmetricotlp"
	"go.opentelemetry.io/collector/pdata/ptrace/ptraceotlp"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/otel-lakehouse/lakehouse/internal/read/replay"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/sample"
)

func TestAnEndpointRetriesOnlyWhatOTLPAllowsAndWithinItsPatience(t *testing.T) {
	for name, c := range map[string]struct {
		status     int
		retryAfter string
		patience   time.Duration
		attempts   int32
		fault      string
	}{
		"busy":                   {503, "", time.Minute, 2, ""},
		"asked to wait":          {429, "1", time.Minute, 2, ""},
		"asked to wait too long": {429, "3600", time.Minute, 1, "429 Too Many Requests"},
		"no patience":            {503, "", 0, 1, "503 Service Unavailable"},
		"refused":                {400, "", time.Minute, 1, "400 Bad Request"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var attempts atomic.Int32
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				if attempts.Add(1) == 1 {
					w.Header().Set("Retry-After", c.retryAfter)
					w.WriteHeader(c.status)
				}
			}))
			defer server.Close()
			endpoint, err := replay.NewEndpoint(server.URL+"/secret", false, 0)
			require.NoError(t, err)
			endpoint.Patience = c.patience
			err = endpoint.Send(t.Context(), sample.NewShop(1).Next(request.Logs, 1))
			require.Equal(t, c.attempts, attempts.Load())
			if c.fault == "" {
				require.NoError(t, err)
				return
			}
			require.ErrorContains(t, err, c.fault)
			require.NotContains(t, err.Error(), "secret")
		})
	}
}

// These three receivers reject every record that they are sent.
type (
	logsReceiver struct {
		plogotlp.UnimplementedGRPCServer
	}
	metricsReceiver struct {
		pmetricotlp.UnimplementedGRPCServer
	}
	tracesReceiver struct {
		ptraceotlp.UnimplementedGRPCServer
	}
)

func (*logsReceiver) Export(_ context.Context, in plogotlp.ExportRequest) (plogotlp.ExportResponse, error) {
	out := plogotlp.NewExportResponse()
	out.PartialSuccess().SetRejectedLogRecords(int64(in.Logs().LogRecordCount()))
	return out, nil
}

func (*metricsReceiver) Export(_ context.Context, in pmetricotlp.ExportRequest) (pmetricotlp.ExportResponse, error) {
	out := pmetricotlp.NewExportResponse()
	out.PartialSuccess().SetRejectedDataPoints(int64(in.Metrics().DataPointCount()))
	return out, nil
}

func (*tracesReceiver) Export(_ context.Context, in ptraceotlp.ExportRequest) (ptraceotlp.ExportResponse, error) {
	out := ptraceotlp.NewExportResponse()
	out.PartialSuccess().SetRejectedSpans(int64(in.Traces().SpanCount()))
	return out, nil
}

func TestEverySignalReachesAGRPCReceiverThatIsBusyAtFirst(t *testing.T) {
	var calls atomic.Int32
	busyOnce := func(ctx context.Context, in any, _ *grpc.UnaryServerInfo, next grpc.UnaryHandler) (any, error) {
		if calls.Add(1) == 1 {
			return nil, status.Error(codes.Unavailable, "busy")
		}
		return next(ctx, in)
	}
	server := grpc.NewServer(grpc.UnaryInterceptor(busyOnce))
	plogotlp.RegisterGRPCServer(server, &logsReceiver{})
	pmetricotlp.RegisterGRPCServer(server, &metricsReceiver{})
	ptraceotlp.RegisterGRPCServer(server, &tracesReceiver{})
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	go func() { _ = server.Serve(listener) }()
	defer server.Stop()

	endpoint, err := replay.NewEndpoint("grpc://"+listener.Addr().String(), false, 0)
	require.NoError(t, err)
	defer endpoint.Close()
	endpoint.Patience = time.Minute
	for _, signal := range request.Signals {
		r := sample.NewShop(1).Next(signal, 10)
		endpoint.Rejected = 0
		require.NoError(t, endpoint.Send(t.Context(), r))
		require.EqualValues(t, r.Records(), endpoint.Rejected, signal)
	}
	require.EqualValues(t, 4, calls.Load())
}
