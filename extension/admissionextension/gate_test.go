package admissionextension

import (
	"bufio"
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/extension"
	"go.opentelemetry.io/collector/pdata/plog/plogotlp"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/otel-lakehouse/lakehouse/internal/foundation/budget"
	"github.com/otel-lakehouse/lakehouse/internal/service/settings"
)

const limit = 1 << 20

// The room takes two of these.
var body = strings.Repeat("x", limit*3/4)

func smallGate(t *testing.T) *gate { return gateOf(t, limit) }

func gateOf(t *testing.T, size settings.Size) *gate {
	g, err := newGate(extension.Settings{TelemetrySettings: componenttest.NewNopTelemetrySettings()}, &Config{size})
	require.NoError(t, err)
	return g
}

func refusalsOf(g *gate) int64 {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.refusals
}

// pipeline holds each request until it is opened.
type pipeline struct {
	plogotlp.UnimplementedGRPCServer
	entered atomic.Int64
	open    chan struct{}
	err     error
}

func (p *pipeline) Export(context.Context, plogotlp.ExportRequest) (plogotlp.ExportResponse, error) {
	p.entered.Add(1)
	<-p.open
	return plogotlp.NewExportResponse(), p.err
}

func (p *pipeline) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	_, _ = io.ReadAll(r.Body)
	p.entered.Add(1)
	<-p.open
	if p.err != nil {
		http.Error(w, p.err.Error(), http.StatusServiceUnavailable)
	}
}

// Each of these returns a function that sends one request, and reports whether it was accepted.
var protocols = map[string]func(*testing.T, *gate, *pipeline) func() bool{
	"http": func(t *testing.T, g *gate, p *pipeline) func() bool {
		return func() bool {
			answer, r := httptest.NewRecorder(), httptest.NewRequest(http.MethodPost, "/", strings.NewReader(body))
			r.ContentLength = -1 // as after decompression
			g.serve(answer, r, p)
			if answer.Code != http.StatusOK {
				require.Equal(t, http.StatusServiceUnavailable, answer.Code)
				require.Contains(t, answer.Body.String(), "overloaded")
			}
			return answer.Code == http.StatusOK
		}
	},
	"grpc": func(t *testing.T, g *gate, p *pipeline) func() bool {
		client := grpcClient(t, g, p)
		r := plogotlp.NewExportRequest()
		r.Logs().ResourceLogs().AppendEmpty().SetSchemaUrl(body)
		return func() bool {
			_, err := client.Export(t.Context(), r)
			if err != nil && status.Code(err) != codes.Canceled {
				require.Equal(t, codes.Unavailable, status.Code(err))
				require.ErrorContains(t, err, "overloaded")
			}
			return err == nil
		}
	},
}

func TestRequestsGetInThenWaitUnreadThenAreRefused(t *testing.T) {
	for name, connect := range protocols {
		synctest.Test(t, func(t *testing.T) {
			g, p := smallGate(t), &pipeline{open: make(chan struct{})}
			send := connect(t, g, p)
			var accepted, refused atomic.Int64
			for range 10 {
				go func() {
					if send() {
						accepted.Add(1)
					} else {
						refused.Add(1)
					}
				}()
				synctest.Wait()
			}
			time.Sleep(longestWait / 2)
			// After two requests the typical size is 18% of the limit, so two fill the line.
			require.Equal(t, []int64{2, 6}, []int64{p.entered.Load(), refused.Load()}, name)
			close(p.open)
			synctest.Wait()
			require.EqualValues(t, 4, accepted.Load(), name)
			require.Equal(t, budget.Usage{Limit: limit}, g.room.Usage(), name)
			require.True(t, send(), name)
		})
	}
}

func TestWhatThePipelineRefusesIsDecodedAtABoundedRate(t *testing.T) {
	for name, connect := range protocols {
		synctest.Test(t, func(t *testing.T) {
			p := &pipeline{open: make(chan struct{}), err: status.Error(codes.Unavailable, "the lake is overloaded")}
			close(p.open)
			send, began := connect(t, smallGate(t), p), time.Now()
			for time.Since(began) < 5*refusalPause/2 {
				require.False(t, send(), name)
				time.Sleep(10 * time.Millisecond)
			}
			require.EqualValues(t, 6, p.entered.Load(), name)
		})
	}
}

func TestARefusedSenderCanFinishWritingAndThenReadItsAnswer(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(refuseUnread))
	defer server.Close()
	connection, err := net.Dial("tcp", server.Listener.Addr().String())
	require.NoError(t, err)
	defer connection.Close()
	post, err := http.NewRequest(http.MethodPost, server.URL, strings.NewReader(strings.Repeat(body, 40)))
	require.NoError(t, err)
	require.NoError(t, post.Write(connection))
	response, err := http.ReadResponse(bufio.NewReader(connection), post)
	require.NoError(t, err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	require.Equal(t, http.StatusServiceUnavailable, response.StatusCode)
	require.Contains(t, string(answer), "overloaded")
}

func TestARequestIsRefusedLongBeforeItsSenderGivesUp(t *testing.T) {
	for name, connect := range protocols {
		synctest.Test(t, func(t *testing.T) {
			g, began := smallGate(t), time.Now()
			g.room.Overdraw(limit)
			require.False(t, connect(t, g, &pipeline{})(), name)
			require.Equal(t, longestWait, time.Since(began), name)
			require.EqualValues(t, 1, refusalsOf(g), name)
		})
	}
}

func TestASizeWithoutAUnitIsRefused(t *testing.T) {
	require.NoError(t, NewFactory().CreateDefaultConfig().(*Config).Validate())
	require.ErrorContains(t, (&Config{MaxSize: 64}).Validate(), "max_size: is only 64 bytes")
}
