package admissionextension

import (
	"context"
	"errors"
	"io"
	"net/http"
	"sync/atomic"
	"time"
)

const (
	// readStep is the least share of a body of unknown size, and the most that is read before it is charged.
	readStep = 64 << 10
	// reviewsAhead is how many more reviews' worth of bytes an upload keeps room for, at its present pace.
	reviewsAhead = 10
)

// chargedBody is an HTTP body that is read only as fast as there is room for it.
// The receiver's middlewares see a body after its decompression.
type chargedBody struct {
	io.ReadCloser
	ctx      context.Context
	visit    *visit
	declared int64 // negative if unknown
	waited   time.Duration
	answer   *http.ResponseController

	size         atomic.Int64 // read so far
	sizeAtReview int64

	isCutOff  atomic.Bool
	isRefused bool // the receiver has been told that it will not get the rest
}

// admitBody waits for room to begin reading a request. It returns nil if the request is refused.
func (g *gate) admitBody(w http.ResponseWriter, r *http.Request) *chargedBody {
	if g.refuses(r.Context()) {
		return nil
	}
	b := &chargedBody{ReadCloser: r.Body, ctx: r.Context(), declared: r.ContentLength}
	b.answer = http.NewResponseController(w)
	expected := min(b.declared, mostUnread)
	if expected < 0 {
		expected = g.expectedSize(readStep)
	}
	b.wait(func(ctx context.Context) { b.visit = g.enter(ctx, g.room.Take(ctx, expected), b.review) })
	if b.visit == nil {
		return nil
	}
	return b
}

func (b *chargedBody) review(v *visit) {
	size := b.size.Load()
	v.share.Shrink(size + reviewsAhead*(size-b.sizeAtReview))
	b.sizeAtReview = size
	if v.outstays() {
		b.isCutOff.Store(true)
		_ = b.answer.SetReadDeadline(time.Now()) // If this fails, the next byte ends the read.
	}
}

func (b *chargedBody) Read(into []byte) (int, error) {
	if b.isRefused {
		return 0, overloaded.Err()
	}
	n, err := b.ReadCloser.Read(into[:min(len(into), readStep)])
	size := b.size.Add(int64(n))
	switch {
	case b.isCutOff.Load():
		b.isRefused = true
	case errors.Is(err, io.EOF):
		b.visit.wasRead(size)
	case err == nil && size > b.visit.share.Size():
		b.wait(func(ctx context.Context) { b.isRefused = !b.visit.share.Grow(ctx, b.nextShare(size)) })
	}
	if b.isRefused {
		return 0, overloaded.Err()
	}
	return n, err
}

// nextShare doubles what has been read, so that a large body waits only a few times.
func (b *chargedBody) nextShare(size int64) int64 {
	ahead := min(size, mostUnread)
	if b.declared >= size {
		ahead = min(ahead, b.declared-size)
	}
	return size + ahead
}

// wait gives a function what is left of longestWait, which all the waits of a request share.
func (b *chargedBody) wait(forRoom func(context.Context)) {
	ctx, cancel := context.WithTimeout(b.ctx, longestWait-b.waited)
	defer cancel()
	began := time.Now()
	forRoom(ctx)
	b.waited += time.Since(began)
}
