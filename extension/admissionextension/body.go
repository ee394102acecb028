package admissionextension

import (
	"context"
	"errors"
	"io"
	"net/http"
	"sync/atomic"
	"time"
)

// readStep is the least share of a body of unknown size, and the most that is read before it is charged.
const readStep = 64 << 10

// chargedBody is an HTTP body that is read only as fast as there is room for it.
// The receiver's middlewares see a body after its decompression.
type chargedBody struct {
	io.ReadCloser
	ctx      context.Context
	visit    *visit
	declared int64 // negative if unknown
	size     int64 // read so far
	waited   time.Duration

	isCutOff  atomic.Bool
	isRefused bool // the receiver has been told that it will not get the rest
}

// admitBody waits for room to begin reading a request. It returns nil if the request is refused.
func (g *gate) admitBody(w http.ResponseWriter, r *http.Request) *chargedBody {
	if g.refuses(r.Context()) {
		return nil
	}
	b := &chargedBody{ReadCloser: r.Body, ctx: r.Context(), declared: r.ContentLength}
	expected := min(b.declared, mostUnread)
	if expected < 0 {
		expected = g.expectedSize(readStep)
	}
	cutOff := func() {
		b.isCutOff.Store(true)
		_ = http.NewResponseController(w).SetReadDeadline(time.Now()) // If this fails, the next byte ends the read.
	}
	b.wait(func(ctx context.Context) { b.visit = g.enter(ctx, g.room.Take(ctx, expected), cutOff) })
	if b.visit == nil {
		return nil
	}
	return b
}

func (b *chargedBody) Read(into []byte) (int, error) {
	if b.isRefused {
		return 0, overloaded.Err()
	}
	n, err := b.ReadCloser.Read(into[:min(len(into), readStep)])
	b.size += int64(n)
	switch {
	case b.isCutOff.Load():
		b.isRefused = true
	case errors.Is(err, io.EOF):
		b.visit.wasRead(b.size)
	case err == nil && !b.visit.hasArrived(b.size):
		b.wait(func(ctx context.Context) { b.isRefused = !b.visit.share.Grow(ctx, b.nextShare()) })
	}
	if b.isRefused {
		return 0, overloaded.Err()
	}
	return n, err
}

// nextShare doubles what has been read, so that a large body waits only a few times.
func (b *chargedBody) nextShare() int64 {
	ahead := min(b.size, mostUnread)
	if b.declared >= b.size {
		ahead = min(ahead, b.declared-b.size)
	}
	return b.size + ahead
}

// wait gives a function what is left of longestWait, which all the waits of a request share.
func (b *chargedBody) wait(forRoom func(context.Context)) {
	ctx, cancel := context.WithTimeout(b.ctx, longestWait-b.waited)
	defer cancel()
	began := time.Now()
	forRoom(ctx)
	b.waited += time.Since(began)
}
