package ingest

import (
	"bytes"
	"time"

	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rows"
)

const (
	// senderPatience is how long a sender converts its request for one table. It leaves
	// the rest to that table's worker, so a slow table delays no answer for longer.
	senderPatience = 100 * time.Millisecond
	// workerPatience is how long a worker converts before it looks at its state again.
	workerPatience = time.Second
)

// conversion is the work of turning one entry into one table's rows. It belongs to one goroutine at a time.
type conversion struct {
	entry
	feed  *feed
	batch *batch
	skip  int // the records that are done
	rows  int // how many rows those records gave
}

// runInHand converts a request on its sender's goroutine, as far as there is time and room.
func (c *conversion) runInHand() {
	deadline := time.Now().Add(senderPatience)
	var whole bool
	var fault error
	if c.feed.takeCore(deadline) {
		whole, fault = c.run(deadline)
		<-c.feed.cores
	}
	// The request and its payload's buffer are no longer ours once the sender has its answer.
	c.request = nil
	if !whole {
		c.payload = bytes.Clone(c.payload)
	}
	c.end(whole, fault)
}

// takeCore waits for a turn to convert. More conversions than cores would only need more converters.
func (f *feed) takeCore(deadline time.Time) bool {
	select {
	case f.cores <- struct{}{}:
		return true
	default:
	}
	select {
	case f.cores <- struct{}{}:
		return true
	case <-time.After(time.Until(deadline)):
		return false
	}
}

// run converts until the entry is done, or time or room runs out. It holds no lock meanwhile.
func (c *conversion) run(deadline time.Time) (whole bool, fault error) {
	memory := c.feed.engine.options.RowMemory
	for !whole && fault == nil && time.Now().Before(deadline) {
		converter := c.feed.borrow(c.batch)
		if converter == nil {
			break
		}
		converter.Where = c.feed.conditionFor(c.entry)
		before := converter.Rows()
		fault = catchPanic(func() (err error) {
			if c.request == nil {
				c.request, err = c.head.Request(c.payload)
			}
			if err == nil {
				c.skip, whole = converter.AppendUntil(c.request, c.skip, memory, deadline)
			}
			return err
		})
		c.rows += converter.Rows() - before
		// Half the memory counts as full, so that the next request is likely to fit whole.
		isFull := converter.Rows() > 0 && converter.Size() >= memory/2
		c.feed.update(func(s *state) {
			if fault != nil {
				s.spoil(c.batch, c.number, c.number, fault) // before another goroutine can take the converter
				return
			}
			c.batch.giveBack(converter, isFull)
		})
		if isFull {
			c.feed.wake.raise()
		}
	}
	return whole, fault
}

// borrow returns a converter for a batch's rows, or nil if it has no room for more.
func (f *feed) borrow(b *batch) *rows.Converter {
	f.mu.Lock()
	defer f.mu.Unlock()
	converter, ok := b.borrow()
	switch {
	case !ok || converter != nil:
		return converter
	case len(f.spares) == 0:
		converter = rows.NewConverter(f.Layout, f.health.problem)
		converter.Rejected = f.rejected
		return converter
	}
	converter, f.spares = f.spares[len(f.spares)-1], f.spares[:len(f.spares)-1]
	return converter
}

// recycle keeps converters whose rows are written, up to what their batch needed at once.
func (f *feed) recycle(b *batch, written []*rows.Converter) {
	for _, converter := range written {
		converter.Reset()
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.spares = append(f.spares, written...)
	kept := min(len(f.spares), 2*b.mostInUse+1)
	clear(f.spares[kept:])
	f.spares = f.spares[:kept]
}

// end tells the table how the conversion went.
func (c *conversion) end(whole bool, fault error) {
	c.feed.update(func(s *state) {
		hadRows := c.batch.converted.records > 0
		if whole && c.rows > 0 {
			c.batch.name(c.entry)
		}
		if whole {
			s.converted(c.batch, c.tally(), int64(c.rows))
		} else if fault == nil {
			s.postpone(c)
		}
		// The worker may be asleep with no commit timed yet, or be waiting for this very conversion.
		if !hadRows || !s.live || c.batch != s.open || s.reachedSize(c.batch.converted) {
			c.feed.wake.raise()
		}
	})
}
