package search

import (
	"container/heap"
	"context"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/telemetry/records"
)

const (
	// mostHeldBytes is how much of the logs may wait for the earlier ones of files that are still to be read.
	mostHeldBytes = 128 << 20
	// logsAtOnce is the most that one delivery has.
	logsAtOnce = 1024
)

// inOrder delivers all the logs of a search. It reads the files by their earliest time,
// and holds each log until no remaining file can have an earlier one.
type inOrder struct {
	*logSearch
	deliver  Deliver
	mostHeld int

	parts     []records.Part // those that are not yet read to their end
	rowsTaken int64          // of the first of them
	held      logHeap
	heldBytes int
}

func (s *logSearch) inOrder(deliver Deliver) *inOrder {
	return &inOrder{logSearch: s, deliver: deliver, mostHeld: mostHeldBytes, parts: s.OldestParts(s.scan.Period)}
}

// run may be called again after a file could not be read. It goes on from the row at which it stopped.
func (o *inOrder) run(ctx context.Context) error {
	scan, parts := o.scan, o.parts
	var byKey map[string]int
	scan.Files, byKey = records.FilesOf(parts)
	for f, read := range o.EachFile(ctx, scan) {
		if f.Key != o.parts[0].Key { // The scan has skipped some.
			o.parts, o.rowsTaken = parts[byKey[f.Key]:], 0
		}
		if err := read(records.PlacedVisit(o.hold).In(o.parts[0])); err != nil {
			return err
		}
		o.passFile()
		if err := o.release(o.isSettled); err != nil {
			return err
		}
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	o.parts = nil
	return o.release(o.isSettled)
}

// passFile moves on from the file that is being read.
func (o *inOrder) passFile() { o.parts, o.rowsTaken = o.parts[1:], 0 }

// isSettled reports whether no log that is still to be read can come before one of this time.
func (o *inOrder) isSettled(t time.Time) bool { return len(o.parts) == 0 || t.Before(o.parts[0].First) }

func (o *inOrder) hold(batch arrow.RecordBatch, live []int32, start records.Place) error {
	timeOf, read := o.reader.times.Over(batch), o.reader.over(batch)
	for _, row := range live {
		number := start.Row() + int64(row)
		if number < o.rowsTaken {
			continue
		}
		log := read(int(row), start.Of(row, timeOf(int(row))))
		heap.Push(&o.held, log)
		o.heldBytes, o.rowsTaken = o.heldBytes+log.size(), number+1
		if err := o.makeRoom(); err != nil {
			return err
		}
	}
	return nil
}

// makeRoom delivers the oldest logs before their turn, if too many are held.
func (o *inOrder) makeRoom() error {
	if o.heldBytes <= o.mostHeld {
		return nil
	}
	return o.release(func(time.Time) bool { return o.heldBytes > o.mostHeld/8*7 })
}

// release delivers the oldest log for as long as that is due.
func (o *inOrder) release(due func(time.Time) bool) error {
	var logs []Log
	for {
		logs = logs[:0]
		for len(logs) < logsAtOnce && len(o.held) > 0 && due(o.held[0].Time) {
			log := heap.Pop(&o.held).(*Log)
			o.heldBytes -= log.size()
			logs = append(logs, *log)
		}
		if len(logs) == 0 {
			return nil
		}
		if err := o.deliver(logs); err != nil {
			return err
		}
	}
}
