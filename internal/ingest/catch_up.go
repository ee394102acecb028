package ingest

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/otel-lakehouse/lakehouse/internal/ingest/resends"
)

// roundBytes is how much of the journal a table reads, for each core, before it converts it.
const roundBytes = 1 << 20

// catchUp admits the journal's next entries to the open batch, and leaves their conversions unfinished.
func (w *worker) catchUp(ctx context.Context) error {
	if w.givenUp != nil {
		return w.giveUpRound(ctx)
	}
	if last := w.lastToReview(); last > 0 {
		return w.reviewRound(ctx, last)
	}
	for more := true; more && ctx.Err() == nil; {
		if w.held == nil {
			if err := w.read(); err != nil || w.held == nil {
				return err
			}
		}
		if err := w.admitHeld(ctx); err != nil {
			return err
		}
		w.update(func(s *state) { more = s.wantsMore(roundBytes * int64(cap(w.cores))) })
	}
	return nil
}

// read takes hold of the next entry, if there is one.
func (w *worker) read() (err error) {
	var cursor, offered uint64
	w.update(func(s *state) { cursor, offered = s.cursor, s.offered })
	if w.held, err = w.nextEntry(cursor); err == nil && w.held == nil {
		w.update(func(s *state) { s.pass(offered) })
	}
	return err
}

// nextEntry returns nil if what is left is damaged. The payload lasts until the next call.
func (w *worker) nextEntry(cursor uint64) (*entry, error) {
	if w.reader == nil {
		w.reader = w.engine.journal.ReadAfter(cursor)
	}
	number, data, err := w.reader.Next()
	if err != nil || number == 0 {
		return nil, err
	}
	e, err := w.engine.decode(number, data)
	if err != nil {
		return nil, err
	}
	e.head.Digest = resends.UpToDate(e.head, e.payload)
	return &e, nil
}

// admitHeld deals with the held entry, unless that must wait for a commit.
func (w *worker) admitHeld(ctx context.Context) error {
	e := *w.held
	isOurs := w.isFor(e)
	var isNew bool
	var fault error
	w.update(func(s *state) { isNew, fault = s.isNew(e.number, w.position), s.faulty[e.number] })
	fault = cmp.Or(fault, w.unfitFor(e))
	if isOurs && isNew && fault != nil {
		if err := w.setAside(ctx, "", e, fault); err != nil {
			return err
		}
	}
	wanted := isOurs && isNew && fault == nil
	if wanted {
		e.payload = bytes.Clone(e.payload)
	}
	w.update(func(s *state) {
		s.headway.step()
		if wanted {
			b := s.admit(e.number, e.tally(), w.engine.now())
			if b == nil {
				return
			}
			s.postpone(&conversion{entry: e, feed: w.feed, batch: b})
		}
		if fault != nil {
			s.commitSoon = !s.open.isEmpty() // Otherwise the next faulty entry would undo all this work again.
		}
		s.pass(e.number)
		if isOurs {
			s.backlog.remove(e.tally())
		}
		w.held = nil
	})
	return nil
}

// roundLimit says how much of the journal passRound holds at once.
type roundLimit struct {
	entries int
	bytes   int64
}

// passRound moves past some of the entries up to a number, with no commit, once it has dealt with the table's own.
func (w *worker) passRound(ctx context.Context, upTo uint64, most roundLimit, deal func(ours []entry) error) error {
	var last uint64
	w.update(func(s *state) { last = s.cursor })
	var ours []entry
	var size tally
	for last < upTo && len(ours) < most.entries && size.bytes < most.bytes && ctx.Err() == nil {
		e, err := w.nextEntry(last)
		if err != nil {
			return err
		}
		if e == nil || e.number > upTo {
			w.closeReader()
			last = upTo
			break
		}
		last = e.number
		if w.isFor(*e) {
			e.payload = bytes.Clone(e.payload)
			ours = append(ours, *e)
			size.add(e.tally())
		}
	}
	if err := deal(ours); err != nil {
		return err
	}
	w.update(func(s *state) {
		s.headway.step()
		s.pass(last)
		s.backlog.remove(size)
	})
	return nil
}

// convert carries on with unfinished conversions, on as many cores as they can use.
func (w *worker) convert(ctx context.Context, unfinished []*conversion) error {
	deadline := time.Now().Add(workerPatience)
	shares := slices.Collect(slices.Chunk(unfinished, (len(unfinished)-1)/cap(w.cores)+1))
	return sideBySide(ctx, fmt.Sprint(w.Name, " converts ", unfinished[0].number), shares,
		func(share []*conversion) error {
			for _, c := range share {
				c.end(c.run(deadline))
			}
			return nil
		})
}
