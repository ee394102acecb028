package admissionextension

import (
	"context"
	"sync"
	"time"

	"github.com/otel-lakehouse/lakehouse/internal/foundation/budget"
)

const (
	// mostUnread is the most room that a request gets for bytes that have not arrived, or one header could close
	// the gate. It is the largest message that gRPC takes by default.
	mostUnread = 4 << 20
	// An upload is reviewed every reviewEvery. It keeps only the room that it would fill by reviewsAhead more
	// reviews at its present pace, so that slow senders lock nobody out.
	reviewEvery  = time.Second
	reviewsAhead = 10
	// longestUpload is when an upload is cut off if the gate is full. Nothing else frees the bytes that have arrived.
	longestUpload = 30 * time.Second
	// refusalPause is how long a request that the pipeline has refused keeps its share. Otherwise the receiver would
	// decode requests only to have them refused, as fast as it can, and leave no CPU for the accepted ones.
	refusalPause = 2 * time.Second
)

// visit is one request's way through the gate. Its share covers the bytes that have arrived, and some that are to come.
type visit struct {
	gate   *gate
	share  *budget.Share
	began  time.Time
	cutOff func() // ends the upload

	mu              sync.Mutex
	nextReview      *time.Timer // nil once the request has been read, or has left
	arrived         int64
	arrivedAtReview int64
}

// enter begins a visit with a share. If there is none, since time ran out, it counts a refusal and returns nil.
func (g *gate) enter(ctx context.Context, share *budget.Share, cutOff func()) *visit {
	if share == nil {
		g.countRefusal(ctx)
		return nil
	}
	v := &visit{gate: g, share: share, began: time.Now(), cutOff: cutOff}
	v.mu.Lock()
	defer v.mu.Unlock()
	v.nextReview = time.AfterFunc(reviewEvery, v.review)
	return v
}

func (v *visit) review() {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.nextReview == nil {
		return
	}
	v.share.Shrink(v.arrived + reviewsAhead*(v.arrived-v.arrivedAtReview))
	v.arrivedAtReview = v.arrived
	if usage := v.gate.room.Usage(); usage.Held >= usage.Limit && time.Since(v.began) >= longestUpload {
		v.cutOff()
	}
	v.nextReview.Reset(reviewEvery)
}

// hasArrived notes how much of the request has been read so far, and reports whether its share covers that.
func (v *visit) hasArrived(size int64) (isCovered bool) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.arrived = size
	return size <= v.share.Size()
}

// wasRead notes the request's true size.
func (v *visit) wasRead(size int64) {
	v.gate.noteSize(size)
	v.endReviews()
	v.share.Resize(size)
}

// leave ends the visit. A request was refused if the pipeline tells its sender to send it again.
func (v *visit) leave(wasRefused bool) {
	v.endReviews()
	if wasRefused {
		time.AfterFunc(refusalPause, v.share.Release)
		return
	}
	v.share.Release()
}

func (v *visit) endReviews() {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.nextReview != nil {
		v.nextReview.Stop()
		v.nextReview = nil
	}
}
