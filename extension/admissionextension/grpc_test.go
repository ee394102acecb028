package admissionextension

import (
	"context"
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/plog/plogotlp"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/stats"
	"google.golang.org/grpc/status"
	"google.golang.org/grpc/test/bufconn"
)

func grpcClient(t *testing.T, g *gate, p *pipeline) plogotlp.GRPCClient {
	return dial(t, grpcServer(t, g, p), 0)
}

func grpcServer(t *testing.T, g *gate, p *pipeline) *bufconn.Listener {
	options, err := g.GetGRPCServerOptions(t.Context())
	require.NoError(t, err)
	server, listener := grpc.NewServer(options...), bufconn.Listen(limit)
	plogotlp.RegisterGRPCServer(server, p)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	return listener
}

// dial returns a client with a connection of its own, on which each byte takes some time.
func dial(t *testing.T, server *bufconn.Listener, perByte time.Duration) plogotlp.GRPCClient {
	connection, err := grpc.NewClient("passthrough:pipe", grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithContextDialer(func(context.Context, string) (net.Conn, error) {
			pipe, err := server.Dial()
			return slowLink{pipe, perByte}, err
		}))
	require.NoError(t, err)
	t.Cleanup(func() { _ = connection.Close() })
	return plogotlp.NewGRPCClient(connection)
}

type slowLink struct {
	net.Conn
	perByte time.Duration
}

func (l slowLink) Write(data []byte) (int, error) {
	time.Sleep(time.Duration(len(data)) * l.perByte)
	return l.Conn.Write(data)
}

// slowCall calls the hooks as gRPC does for a message that takes some time to read, and reports whether it was read.
func slowCall(ctx context.Context, g *gate, size int, takes time.Duration) bool {
	ctx, err := g.tap(ctx, nil)
	if err != nil {
		return false
	}
	w := callWatcher{g}
	w.HandleRPC(ctx, &stats.Begin{})
	defer w.HandleRPC(ctx, &stats.End{})
	select {
	case <-time.After(takes):
		w.HandleRPC(ctx, &stats.InPayload{Length: size})
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

func TestLightCallsOverASlowLinkAreNotRefused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := gateOf(t, defaultMaxSize)
		var calls sync.WaitGroup
		for range 6000 {
			time.Sleep(10 * time.Millisecond)
			calls.Go(func() { slowCall(t.Context(), g, 50_000, 200*time.Millisecond) })
			require.Zero(t, g.room.Usage().Waiting)
		}
		calls.Wait()
		require.Zero(t, refusalsOf(g))
	})
}

func TestABurstOfCallsIsBoundedWhateverCameBefore(t *testing.T) {
	for before, admitted := range map[int]int{1000: 32, 4 << 20: 16} {
		synctest.Test(t, func(t *testing.T) {
			g := gateOf(t, defaultMaxSize)
			for range 8 {
				slowCall(t.Context(), g, before, 0)
			}
			var calls sync.WaitGroup
			for range 200 {
				calls.Go(func() { slowCall(t.Context(), g, 4<<20, 100*time.Millisecond) })
			}
			synctest.Wait()
			require.Equal(t, admitted, 200-g.room.Usage().Waiting-int(refusalsOf(g)))
			calls.Wait()
		})
	}
}

func TestACallThatWaitedTakesTheShareThatIsExpectedNow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := gateOf(t, defaultMaxSize)
		others := g.room.Overdraw(defaultMaxSize)
		go g.shareForCall(t.Context())
		synctest.Wait()
		g.noteSize(20 << 20)
		others.Release()
		synctest.Wait()
		require.EqualValues(t, mostUnread, g.room.Usage().Held)
	})
}

func TestCallsThatStallAreBoundedAndLockNobodyOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := gateOf(t, defaultMaxSize)
		var stalled atomic.Int64
		for range 200 {
			stalled.Add(1)
			go func() {
				defer stalled.Add(-1)
				slowCall(t.Context(), g, 1000, time.Hour)
			}()
			time.Sleep(100 * time.Millisecond)
			require.LessOrEqual(t, stalled.Load(), int64(defaultMaxSize/mostUnread+defaultMaxSize/leastCallShare+10))
			require.True(t, slowCall(t.Context(), g, 1000, 0))
		}
		time.Sleep(2 * longestUpload)
		require.True(t, slowCall(t.Context(), g, 1000, 5*reviewEvery), "a stalled call makes way for a slow one")
		synctest.Wait()
		require.Equal(t, 200-stalled.Load(), refusalsOf(g))
	})
}

func TestAFewSlowCallsTakeAsLongAsTheyNeed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := gateOf(t, defaultMaxSize)
		var calls sync.WaitGroup
		for range 15 {
			calls.Go(func() { assert.True(t, slowCall(t.Context(), g, 4<<20, time.Hour)) })
		}
		time.Sleep(2 * reviewEvery)
		require.Zero(t, g.room.Usage().Held)
		calls.Wait()
		require.Zero(t, g.slowLane.Usage().Held)
	})
}

func TestLongUploadsFinishWhileThereIsRoom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := gateOf(t, defaultMaxSize)
		var calls sync.WaitGroup
		for range 47 {
			calls.Go(func() { slowCall(t.Context(), g, 500_000, 2*longestUpload) })
			time.Sleep(110 * time.Millisecond)
		}
		calls.Wait()
		require.Zero(t, refusalsOf(g))
	})
}

func TestSlowCallsBeyondTheSlowLaneAreEndedWithACodeThatSendersRetry(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, p := smallGate(t), &pipeline{open: make(chan struct{})}
		close(p.open)
		server, r := grpcServer(t, g, p), plogotlp.NewExportRequest()
		r.Logs().ResourceLogs().AppendEmpty().SetSchemaUrl(body)
		var calls sync.WaitGroup
		for _, want := range []codes.Code{codes.OK, codes.Canceled, codes.Canceled} {
			client := dial(t, server, 10*time.Second/limit)
			calls.Go(func() {
				_, err := client.Export(t.Context(), r)
				assert.Equal(t, want, status.Code(err))
			})
			time.Sleep(2 * reviewEvery)
		}
		calls.Wait()
		time.Sleep(time.Minute)
		require.Equal(t, []int64{1, 2}, []int64{p.entered.Load(), refusalsOf(g)})
		require.Zero(t, g.room.Usage().Held+g.slowLane.Usage().Held)
	})
}

func TestACallThatTimesOutInLineNeverReachesThePipeline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, p := smallGate(t), &pipeline{open: make(chan struct{})}
		close(p.open)
		g.room.Overdraw(limit)
		client := grpcClient(t, g, p)
		for range 200 { // gRPC chooses at random between the message and the deadline.
			ctx, cancel := context.WithTimeout(t.Context(), 5*time.Second)
			_, err := client.Export(ctx, plogotlp.NewExportRequest())
			cancel()
			require.Error(t, err)
		}
		synctest.Wait()
		require.Equal(t, []int64{200, 0}, []int64{refusalsOf(g), p.entered.Load()})
	})
}
