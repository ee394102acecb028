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
	// An upload is reviewed every reviewEvery, so that slow senders lock nobody out.
	reviewEvery = time.Second
	// longestUpload is when an upload is cut off if the room is full. Nothing else frees the bytes that have arrived.
	longestUpload = 30 * time.Second
	// refusalPause is how long a request that the pipeline has refused keeps its share. Otherwise the receiver would
	// decode requests only to have them refused, as fast as it can, and leave no CPU for the accepted ones.
	refusalPause = 2 * time.Second
)

// visit is one request's way through the gate. Its share covers the bytes that have arrived, and some that are to come.
type visit struct {
	gate  *gate
	share *budget.Share
	began time.Time

	mu         sync.Mutex
	nextReview *time.Timer // nil once the request has been read, or has left
}

// enter begins a visit with a share. If there is none, since time ran out, it counts a refusal and returns nil.
// Until the request has been read, review is called now and then, with the visit's lock held.
func (g *gate) enter(ctx context.Context, share *budget.Share, review func(*visit)) *visit {
	if share == nil {
		g.countRefusal(ctx)
		return nil
	}
	v := &visit{gate: g, share: share, began: time.Now()}
	v.mu.Lock()
	defer v.mu.Unlock()
	v.nextReview = time.AfterFunc(reviewEvery, func() {
		v.mu.Lock()
		defer v.mu.Unlock()
		if v.nextReview != nil {
			review(v)
			v.nextReview.Reset(reviewEvery)
		}
	})
	return v
}

// outstays reports whether an upload has taken too long for a room that others need.
func (v *visit) outstays() bool {
	return v.gate.room.Usage().IsFull() && time.Since(v.began) >= longestUpload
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
