package ingest

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/otel-lakehouse/lakehouse/internal/foundation/budget"
	"github.com/otel-lakehouse/lakehouse/internal/foundation/chance"
	"github.com/otel-lakehouse/lakehouse/internal/storage/journal"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
)

// ErrUndecided means that the request was taken, but not stored in time.
// It may still be, so trying again may double it.
var ErrUndecided = errors.New("the request is not committed yet")

// Accept takes a request. If it returns nil, the request will be in each of its tables once,
// unless the engine may drop.
func (e *Engine) Accept(ctx context.Context, r *request.Request) error {
	head := &request.Head{Envelope: r.Envelope, Signal: r.Signal, Records: r.Records(), Listed: e.hasRoster}
	if head.Records == 0 {
		return nil
	}
	if !e.isForSomeTable(r, head.Records) {
		e.accepted.Add(int64(head.Records))
		return nil
	}
	if e.options.Drop {
		e.acceptOrDrop(ctx, head, r)
		return nil
	}
	err := e.explain(e.take(ctx, head, r))
	if err != nil && !errors.Is(err, ErrUndecided) && !errors.Is(err, ErrSetAside) {
		e.refused(head, err)
	}
	return err
}

// take has a request in hand until its sender may be answered.
func (e *Engine) take(ctx context.Context, head *request.Head, r *request.Request) error {
	arrived := time.Now()
	if err := r.Check(); err != nil {
		return err
	}
	size := r.Size()
	share, err := e.takeInHand(ctx, int64(size))
	if err != nil {
		return err
	}
	number, err := e.record(ctx, head, r, size, share)
	if errors.Is(err, journal.ErrUndecided) { // The write still has the payload, and releases the share.
		return fmt.Errorf("%w: %w", ErrUndecided, err)
	}
	defer share.Release()
	if err != nil {
		return err
	}
	e.accepted.Add(int64(head.Records))
	if !e.sendersAwaitCommit() {
		return nil
	}
	feeds := e.feedsOf(head)
	if err := await(ctx, feeds, number); err != nil {
		noteHangUp(ctx, feeds, time.Since(arrived))
		e.resends.KeepUntilCommitted(head.Digest, number)
		e.release.raise() // in case the commit has landed since
		return fmt.Errorf("%w: %w", ErrUndecided, err)
	}
	e.freeMemory()
	for _, f := range feeds {
		if f.health.wasSetAside(number) {
			return fmt.Errorf("table %s: %w", f.Name, ErrSetAside)
		}
	}
	return nil
}

// record puts a request in the journal, and returns its number. A resend gets the number of the original.
func (e *Engine) record(
	ctx context.Context, head *request.Head, r *request.Request, size int, share *budget.Share,
) (number uint64, err error) {
	buffer := takePayloadBuffer(size)
	payload, err := r.ProtoInto(*buffer, size)
	if err != nil {
		return 0, err
	}
	defer func() {
		if !errors.Is(err, journal.ErrUndecided) { // Otherwise the write still has it.
			releasePayloadBuffer(buffer)
		}
	}()
	if e.options.Deduplicate.Covers(r) {
		e.options.Deduplicate.Identify(head, r, payload)
		original, isResend, err := e.resends.Claim(ctx, head, payload)
		if isResend {
			e.duplicates.Add(int64(head.Records))
		}
		if isResend || err != nil {
			return original, err
		}
	}
	// A resend is never shed: it adds no load, and its sender may have given up on the original just too early.
	places, err := e.takePlaces(ctx, head, int64(len(payload)))
	if err != nil {
		e.resends.Decide(head, journal.Result{Err: err})
		return 0, err
	}
	var inHand []*conversion
	encodedHead, written := head.Encode(), e.watchWrite(head)
	err = e.journal.Append(ctx, func(result journal.Result) {
		e.resends.Decide(head, result)
		places.settle(result)
		written(result)
		if result.Late {
			share.Release()
		}
		if result.Err != nil {
			return
		}
		durable := entry{number: result.Number, head: head, payload: payload}
		if result.Late { // The sender has gone, and the request is no longer ours to read.
			e.offer(durable)
			return
		}
		number, durable.request = result.Number, r
		inHand = e.offer(durable)
	}, encodedHead, payload)
	chance.Yield(ctx, string(head.ID[:]))
	for _, c := range inHand {
		c.runInHand()
	}
	places.hurryIfFull()
	if err != nil || e.journal.Size() > e.options.Journal.MaxSize/2 {
		e.makeRoom()
	}
	sendersFault := errors.Is(err, journal.ErrTooLarge) ||
		errors.Is(err, journal.ErrWithdrawn) || errors.Is(err, journal.ErrUndecided)
	var refusal *Refusal
	if err != nil && !sendersFault {
		refusal = &Refusal{Cause: e.explain(err), size: int64(len(encodedHead) + len(payload))}
	}
	e.setRefusing(refusal)
	return number, err
}

// offer shows a new entry to each table. The caller must run the conversions that it returns.
func (e *Engine) offer(durable entry) (inHand []*conversion) {
	for _, f := range e.feeds {
		if c := f.offer(durable); c != nil {
			inHand = append(inHand, c)
		}
	}
	return inHand
}

// await returns once the given tables are all done with an entry.
func await(ctx context.Context, feeds []*feed, number uint64) error {
	for _, f := range feeds {
		if err := f.await(ctx, number); err != nil {
			return err
		}
	}
	return nil
}

// Flush commits all that waits.
func (e *Engine) Flush(ctx context.Context) error {
	var newest uint64
	for _, f := range e.feeds {
		newest = max(newest, f.hurry())
	}
	return await(ctx, e.feeds, newest)
}
