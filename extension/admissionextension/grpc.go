package admissionextension

import (
	"context"
	"errors"

	"go.opentelemetry.io/collector/extension/extensionmiddleware"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/stats"
	"google.golang.org/grpc/status"
	"google.golang.org/grpc/tap"

	"github.com/otel-lakehouse/lakehouse/internal/foundation/budget"
)

// A call that waits in line can send as much as its window. Left to itself, gRPC widens that to 16 MiB.
// Once a call is being read, gRPC opens its window to the whole message, so a narrow one costs a round trip.
const (
	callWindow       = 128 << 10
	connectionWindow = 16 << 20
)

// leastCallShare is large because gRPC reads a message in one go, so a call cannot be made to wait once it proves
// larger than expected. A burst of 4 MiB calls after small ones thus takes at most twice the room.
// Small calls lose little by it, since they arrive in their window while they wait.
const leastCallShare = 2 << 20

var _ extensionmiddleware.GRPCServer = (*gate)(nil)

// GetGRPCServerOptions implements extensionmiddleware.GRPCServer.
//
// An interceptor runs only after the message is decoded. Two hooks come before it is read:
// the tap, which may refuse but not wait, and the stats handler, which may wait but not refuse.
func (g *gate) GetGRPCServerOptions(context.Context) ([]grpc.ServerOption, error) {
	return []grpc.ServerOption{
		grpc.InTapHandle(g.tap), grpc.StatsHandler(callWatcher{g}), grpc.ChainUnaryInterceptor(g.refuseEnded),
		grpc.StaticStreamWindowSize(callWindow), grpc.StaticConnWindowSize(connectionWindow),
	}, nil
}

// tap gives a call a context that the gate can end, which stops the reading of its message.
func (g *gate) tap(ctx context.Context, _ *tap.Info) (context.Context, error) {
	if g.refuses(ctx) {
		return ctx, overloaded.Err()
	}
	ctx, end := context.WithCancelCause(ctx)
	return context.WithValue(ctx, callKey{g}, &call{end: end}), nil
}

// refuseEnded stops a call that the gate has ended. gRPC may still deliver it if its message has arrived.
func (g *gate) refuseEnded(
	ctx context.Context, request any, _ *grpc.UnaryServerInfo, next grpc.UnaryHandler,
) (any, error) {
	if ctx.Value(callKey{g}).(*call).visit == nil || wasEnded(ctx) {
		return nil, overloaded.Err()
	}
	return next(ctx, request)
}

// wasEnded reports whether the gate has ended a call. If gRPC was still reading it, the sender is told Canceled,
// which OTLP's senders retry as they do Unavailable.
func wasEnded(ctx context.Context) bool { return errors.Is(context.Cause(ctx), overloaded.Err()) }

// shareForCall waits for room, and returns nil if time runs out. The first calls of a burst show how large the rest
// are, so a call that has waited for them needs more than it asked for.
func (g *gate) shareForCall(ctx context.Context) *budget.Share {
	ctx, cancel := context.WithTimeout(ctx, longestWait)
	defer cancel()
	share := g.room.Take(ctx, g.expectedSize(leastCallShare))
	if share == nil {
		return nil
	}
	if size := g.expectedSize(leastCallShare); size > share.Size() && !share.Grow(ctx, size) {
		share.Release()
		return nil
	}
	return share
}

// callWatcher takes each unary call through the gate. A stream may last for hours, and is left alone.
type callWatcher struct{ gate *gate }

type callKey struct{ gate *gate }

type call struct {
	end       context.CancelCauseFunc
	visit     *visit        // nil if the call is a stream, or got no room
	slowShare *budget.Share // nil unless it has been in the slow lane
}

// review deals with a slow upload. gRPC does not tell how much has arrived, so it counts as the largest message.
// It moves to the slow lane, where it holds up no other call. If that is full, it may stay only while there is room.
// So the newest uploads are ended and the oldest finish, whereas the other way round none might.
// No upload is ended while there is room: its retry would fill the lane again, and end the next.
func (c *call) review(v *visit) {
	if c.slowShare == nil {
		c.slowShare = v.gate.slowLane.TryTake(mostUnread)
	}
	if c.slowShare == nil {
		if v.gate.room.Usage().IsFull() {
			c.end(overloaded.Err())
		}
		return
	}
	v.share.Release()
	if v.outstays() && v.gate.slowLane.Usage().IsFull() {
		c.end(overloaded.Err())
	}
}

func (c *call) leaveSlowLane() {
	if c.slowShare != nil {
		c.slowShare.Release()
	}
}

func (w callWatcher) HandleRPC(ctx context.Context, event stats.RPCStats) {
	c := ctx.Value(callKey(w)).(*call)
	if begin, isBegin := event.(*stats.Begin); isBegin && !begin.IsClientStream && !begin.IsServerStream {
		c.visit = w.gate.enter(ctx, w.gate.shareForCall(ctx), c.review)
		if c.visit == nil {
			c.end(overloaded.Err())
		}
	}
	if c.visit == nil {
		return
	}
	switch event := event.(type) {
	case *stats.InPayload:
		c.visit.wasRead(int64(event.Length))
		c.leaveSlowLane()
	case *stats.End:
		c.visit.leave(status.Code(event.Error) == codes.Unavailable)
		c.leaveSlowLane()
		if wasEnded(ctx) {
			w.gate.countRefusal(ctx)
		}
	}
}

func (callWatcher) TagRPC(ctx context.Context, _ *stats.RPCTagInfo) context.Context   { return ctx }
func (callWatcher) TagConn(ctx context.Context, _ *stats.ConnTagInfo) context.Context { return ctx }
func (callWatcher) HandleConn(context.Context, stats.ConnStats)                       {}
