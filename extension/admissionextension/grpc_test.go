package admissionextension

import (
	"context"
	"net"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/plog/plogotlp"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/stats"
	"google.golang.org/grpc/test/bufconn"
)

func grpcClient(t *testing.T, g *gate, p *pipeline) plogotlp.GRPCClient {
	options, err := g.GetGRPCServerOptions(t.Context())
	require.NoError(t, err)
	server, listener := grpc.NewServer(options...), bufconn.Listen(limit)
	plogotlp.RegisterGRPCServer(server, p)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	connection, err := grpc.NewClient("passthrough:pipe", grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithContextDialer(func(context.Context, string) (net.Conn, error) { return listener.Dial() }))
	require.NoError(t, err)
	t.Cleanup(func() { _ = connection.Close() })
	return plogotlp.NewGRPCClient(connection)
}

// slowCall calls the hooks as gRPC does for a message that takes some time to read.
func slowCall(ctx context.Context, g *gate, size int, takes time.Duration) {
	if _, err := g.tap(ctx, nil); err != nil {
		return
	}
	w := callWatcher{g}
	ctx = w.TagRPC(ctx, nil)
	w.HandleRPC(ctx, &stats.Begin{})
	time.Sleep(takes)
	w.HandleRPC(ctx, &stats.InPayload{Length: size})
	w.HandleRPC(ctx, &stats.End{})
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
		require.Zero(t, g.refusals)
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
			require.Equal(t, admitted, 200-g.room.Usage().Waiting-int(g.refusals))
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

func TestACallThatStallsLocksNobodyOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, began := smallGate(t), time.Now()
		var stalled sync.WaitGroup
		stalled.Go(func() { slowCall(t.Context(), g, 1000, time.Minute) })
		synctest.Wait()
		slowCall(t.Context(), g, 1000, 0)
		require.Equal(t, reviewEvery, time.Since(began))
		stalled.Wait()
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
		require.Equal(t, []int64{200, 0}, []int64{g.refusals, p.entered.Load()})
	})
}
