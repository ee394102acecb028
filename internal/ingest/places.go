package ingest

import (
	"context"
	"fmt"
	"time"

	"github.com/otel-lakehouse/lakehouse/internal/ingest/pace"
	"github.com/otel-lakehouse/lakehouse/internal/storage/journal"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
)

// places are one request's in the next commits of each of its tables. It needs them only if its sender awaits those.
type places []place

type place struct {
	*pace.Place
	feed *feed
}

// takePlaces admits a request to all of its tables or to none.
func (e *Engine) takePlaces(ctx context.Context, head *request.Head, size int64) (taken places, _ error) {
	if !e.sendersAwaitCommit() {
		return nil, nil
	}
	for _, f := range e.feedsOf(head) {
		got := f.takePlace(ctx, size)
		if got == nil {
			taken.release()
			return nil, f.overload()
		}
		taken = append(taken, place{got, f})
	}
	return taken, nil
}

// takePlace returns nil if the request is to be shed.
func (f *feed) takePlace(ctx context.Context, size int64) *pace.Place {
	if !senderRetries(ctx) {
		return f.pace.Force(ctx, size)
	}
	return f.pace.Take(ctx, size, f.health.err() == nil)
}

func (f *feed) overload() error {
	if err := f.health.err(); err != nil {
		return fmt.Errorf("table %s cannot commit, and takes no more requests until it can: %s", f.Name, err.Error())
	}
	return fmt.Errorf("%w: table %s has as much waiting as it can commit before the senders give up; "+
		"send this request again later, and check the store's speed if that lasts", ErrOverloaded, f.Name)
}

func (ps places) release() {
	for _, p := range ps {
		p.Release()
	}
}

// settle notes whether the journal took the request. Its calls come in order of number.
func (ps places) settle(result journal.Result) {
	if result.Err != nil {
		ps.release()
		return
	}
	for _, p := range ps {
		p.Await(result.Number)
		p.feed.pace.Passed(p.feed.progress().done) // A worker that reads the journal may have been quicker.
	}
}

// hurryIfFull has the tables commit at once whose room is filling up.
func (ps places) hurryIfFull() {
	for _, p := range ps {
		if p.feed.pace.HasEnough() {
			p.feed.hurry()
		}
	}
}

// noteHangUp tells the tables of a sender that got no answer.
func noteHangUp(ctx context.Context, feeds []*feed, after time.Duration) {
	if !senderRetries(ctx) {
		return
	}
	for _, f := range feeds {
		f.pace.NoteUnanswered(ctx, after)
	}
}
