package admissionextension

import (
	"context"

	"go.opentelemetry.io/collector/extension/extensionmiddleware"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/stats"
	"google.golang.org/grpc/status"
	"google.golang.org/grpc/tap"
)

// A call that waits in line can send as much as its window. Left to itself, gRPC widens that to 16 MiB.
// Once a call is being read, gRPC opens its window to the whole message, so a narrow one costs a round trip.
const (
	callWindow       = 128 << 10
	connectionWindow = 16 << 20
)

var _ extensionmiddleware.GRPCServer = (*gate)(nil)

// GetGRPCServerOptions implements extensionmiddleware.GRPCServer.
//
// An interceptor would run only after the message is decoded. Two hooks come before it is read:
// the tap, which may refuse but not wait, and the stats handler, which may wait but not refuse.
func (g *gate) GetGRPCServerOptions(context.Context) ([]grpc.ServerOption, error) {
	return []grpc.ServerOption{
		grpc.InTapHandle(g.tap), grpc.StatsHandler(callWatcher{g}),
		grpc.StaticStreamWindowSize(callWindow), grpc.StaticConnWindowSize(connectionWindow),
	}, nil
}

func (g *gate) tap(ctx context.Context, _ *tap.Info) (context.Context, error) {
	if g.refuses(ctx) {
		return ctx, overloaded.Err()
	}
	return ctx, nil
}

// callWatcher takes each unary call through the gate. A stream may last for hours, and is left alone.
type callWatcher struct{ gate *gate }

type callKey struct{ gate *gate }

// call has no visit if it is a stream, or if its sender has gone.
type call struct{ visit *visit }

func (w callWatcher) TagRPC(ctx context.Context, _ *stats.RPCTagInfo) context.Context {
	return context.WithValue(ctx, callKey(w), &call{})
}

func (w callWatcher) HandleRPC(ctx context.Context, event stats.RPCStats) {
	c := ctx.Value(callKey(w)).(*call)
	if begin, isBegin := event.(*stats.Begin); isBegin && !begin.IsClientStream && !begin.IsServerStream {
		c.visit = w.gate.enter(ctx, -1)
	}
	if c.visit == nil {
		return
	}
	switch event := event.(type) {
	case *stats.InPayload:
		c.visit.wasRead(int64(event.Length))
	case *stats.End:
		c.visit.leave(status.Code(event.Error) == codes.Unavailable)
	}
}

func (callWatcher) TagConn(ctx context.Context, _ *stats.ConnTagInfo) context.Context { return ctx }
func (callWatcher) HandleConn(context.Context, stats.ConnStats)                       {}
