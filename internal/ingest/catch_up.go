package ingest

import (
	"context"

	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
)

// catchUp converts the next entry of the journal, or as much of it as there is room for.
func (w *worker) catchUp(ctx context.Context) error {
	if w.held == nil {
		if err := w.read(ctx); err != nil || w.held == nil {
			return err
		}
	}
	w.update(func(s *state) {
		e := *w.held
		s.headway.step()
		if e.request != nil && !w.convert(e) {
			return
		}
		s.pass(e.number)
		if w.Takes(e.head.Signal, e.head.Stream) {
			s.leftBacklog(e.tally())
		}
		w.held = nil
	})
	return nil
}

// read takes hold of the next entry, if there is one. It is decoded only if the table has a use for it.
func (w *worker) read(ctx context.Context) error {
	var before state
	w.update(func(s *state) { before = *s })
	if w.reader == nil {
		w.reader = w.engine.journal.ReadAfter(before.cursor)
	}
	number, data, err := w.reader.Next()
	if err != nil {
		return err
	}
	if number == 0 { // What was left is damaged.
		w.update(func(s *state) { s.pass(before.offered) })
		return nil
	}
	head, payload, err := request.DecodeHead(data)
	if err != nil {
		return err
	}
	w.held = &entry{number: number, head: &head, size: len(payload)}
	alreadyInTable := number <= uint64(w.position)
	if alreadyInTable || number <= before.cursor || !w.Takes(head.Signal, head.Stream) {
		return nil
	}
	return w.decode(ctx, payload)
}

// decode gives the held entry its request, or else sets the entry aside.
func (w *worker) decode(ctx context.Context, payload []byte) error {
	e := w.held
	var fault error
	w.update(func(s *state) { fault = s.faulty[e.number] })
	if fault == nil {
		fault = catchPanic(func() (err error) {
			e.request, err = e.head.Request(payload)
			return err
		})
	}
	if fault == nil {
		return nil
	}
	var begun bool // Part of it was converted while its sender had it in hand.
	w.update(func(s *state) {
		begun = s.skip > 0
		if begun {
			s.spoil(e.number, e.number, fault)
		}
		s.commitSoon = s.pending.records > 0 // Otherwise the next faulty entry would undo all this work again.
	})
	if begun {
		w.held = nil
		return nil
	}
	return w.setAside(ctx, e, payload, fault)
}
