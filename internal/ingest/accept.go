package ingest

import (
	"context"
	"errors"
	"fmt"

	"github.com/otel-lakehouse/lakehouse/internal/foundation/chance"
	"github.com/otel-lakehouse/lakehouse/internal/storage/journal"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
)

// ErrUndecided means that the request was taken, but not stored in time.
// It may still be, so trying again may double it.
var ErrUndecided = errors.New("the request is not committed yet")

// entry is a request in the journal.
type entry struct {
	number  uint64
	head    *request.Head
	payload []byte
	request *request.Request // nil unless it is in hand
}

func (e entry) tally() tally { return tally{int64(e.head.Records), int64(len(e.payload)), e.head.Time} }

// Accept takes a request. If it returns nil, the request will be in each of its tables once.
func (e *Engine) Accept(ctx context.Context, r *request.Request) error {
	head := &request.Head{Envelope: r.Envelope, Signal: r.Signal, Records: r.Records()}
	if head.Records == 0 {
		return nil
	}
	if !e.isForSomeTable(r, head.Records) {
		e.accepted.Add(int64(head.Records))
		return nil
	}
	number, err := e.record(ctx, head, r)
	if errors.Is(err, journal.ErrUndecided) {
		return fmt.Errorf("%w: %w", ErrUndecided, err)
	}
	if err != nil {
		e.refused(err)
		for _, f := range e.feeds {
			if f.removal == nil && f.Takes(head.Signal, head.Stream) {
				f.health.update(func(s *TableStatus) { s.Refused += int64(head.Records) })
			}
		}
		return err
	}
	e.accepted.Add(int64(head.Records))
	if !e.options.AwaitCommit {
		return nil
	}
	if err := e.await(ctx, number); err != nil {
		e.keepUntilCommitted(head.Digest, number)
		return fmt.Errorf("%w: %w", ErrUndecided, err)
	}
	for _, f := range e.feeds {
		if f.health.wasSetAside(number) {
			return fmt.Errorf("table %s: %w", f.Name, ErrSetAside)
		}
	}
	return nil
}

// record puts a request in the journal, and returns its number. A resend gets the number of the original.
func (e *Engine) record(ctx context.Context, head *request.Head, r *request.Request) (number uint64, _ error) {
	if err := r.Check(); err != nil {
		return 0, err
	}
	payload, err := r.Proto()
	if err != nil {
		return 0, err
	}
	if e.options.Deduplicate.Covers(r) {
		original, isResend, err := e.resends.claim(ctx, head, payload, e.options.Deduplicate.messageOf(r))
		if isResend {
			e.duplicates.Add(int64(head.Records))
		}
		if isResend || err != nil {
			return original, err
		}
	}
	var inHand []*conversion
	encodedHead := head.Encode()
	err = e.journal.Append(ctx, func(result journal.Result) {
		e.resends.decide(head, result)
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
	if err != nil || e.journal.Size() > e.options.Journal.MaxSize/2 {
		e.makeRoom()
	}
	sendersFault := errors.Is(err, journal.ErrTooLarge) ||
		errors.Is(err, journal.ErrWithdrawn) || errors.Is(err, journal.ErrUndecided)
	var refusal *Refusal
	if err != nil && !sendersFault {
		refusal = &Refusal{Cause: err, size: int64(len(encodedHead) + len(payload))}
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

// await returns once every table is done with an entry.
func (e *Engine) await(ctx context.Context, number uint64) error {
	for _, f := range e.feeds {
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
	return e.await(ctx, newest)
}
