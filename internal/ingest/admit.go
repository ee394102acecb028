package ingest

import (
	"context"
	"errors"
	"fmt"

	"github.com/otel-lakehouse/lakehouse/internal/foundation/budget"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
)

// MaxInHand bounds the OTLP bytes of the requests that are being answered. Each takes several times its size in memory.
// Senders that retry have so much, and so have those that wait, or a backlog of these would keep those out.
const MaxInHand = 64 << 20

// ErrOverloaded means that a request was not taken, because too many others are under way.
var ErrOverloaded = errors.New("the lake is overloaded")

var errHandsFull = fmt.Errorf("%w: it has %d MiB of requests in hand already; send this one again later, "+
	"and add collectors if that lasts", ErrOverloaded, MaxInHand>>20)

type retryingSenderKey struct{}

// FromRetryingSender marks the context of a request whose sender keeps it, and sends it again if it is refused. Under
// overload such a request is refused at once. Any other would be lost by that, so it waits for its turn instead.
func FromRetryingSender(ctx context.Context) context.Context {
	return context.WithValue(ctx, retryingSenderKey{}, true)
}

func senderRetries(ctx context.Context) bool { return ctx.Value(retryingSenderKey{}) != nil }

// takeInHand returns a request's share of MaxInHand.
func (e *Engine) takeInHand(ctx context.Context, size int64) (*budget.Share, error) {
	isRefusable, room := senderRetries(ctx) && !e.options.Drop, e.ofWaitingSenders
	if isRefusable {
		room = e.ofRetryingSenders
	}
	if share := room.TryTake(size); share != nil {
		return share, nil
	}
	if e.sendersAwaitCommit() {
		for _, f := range e.feeds {
			f.hurry() // Only a commit makes room.
		}
	}
	if isRefusable {
		return nil, errHandsFull
	}
	if share := room.Take(ctx, size); share != nil {
		return share, nil
	}
	return nil, errHandsFull
}

func (e *Engine) sendersAwaitCommit() bool { return e.options.AwaitCommit && !e.options.Drop }

// feedsOf returns the feeds of the tables that a new request is for.
func (e *Engine) feedsOf(head *request.Head) (feeds []*feed) {
	for _, f := range e.feeds {
		if f.removal == nil && f.Takes(head.Signal, head.Stream) {
			feeds = append(feeds, f)
		}
	}
	return feeds
}
