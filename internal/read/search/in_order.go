package search

import (
	"container/heap"
	"context"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/telemetry/records"
)

const (
	// mostHeldBytes is how much of the logs may wait in memory. The others wait on the disk.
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
	spilled   spill // must be cleared in the end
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
		if err := o.release(ctx); err != nil {
			return err
		}
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	o.parts = nil
	return o.release(ctx)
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

// makeRoom spills the held logs, if they are too many.
func (o *inOrder) makeRoom() error {
	if o.heldBytes <= o.mostHeld {
		return nil
	}
	slices.SortFunc(o.held, func(a, b *Log) int { return a.Compare(b.Place) }) // It stays a heap.
	if err := o.spilled.add(o.held); err != nil {
		return err
	}
	o.held, o.heldBytes = nil, 0
	return nil
}

// release delivers the logs that are settled.
func (o *inOrder) release(ctx context.Context) error {
	var logs []Log
	for ctx.Err() == nil {
		logs = logs[:0]
		for len(logs) < logsAtOnce {
			log, err := o.popSettled()
			if err != nil {
				return err
			}
			if log == nil {
				break
			}
			logs = append(logs, *log)
		}
		if len(logs) == 0 {
			return nil
		}
		if err := o.deliver(logs); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// popSettled takes the oldest log out, or returns nil if that must still wait.
func (o *inOrder) popSettled() (*Log, error) {
	onDisk := o.spilled.heads
	isOnDisk := len(onDisk) > 0 && (len(o.held) == 0 || onDisk[0].Compare(o.held[0].Place) < 0)
	switch {
	case isOnDisk && o.isSettled(onDisk[0].Time):
		return o.spilled.pop()
	case !isOnDisk && len(o.held) > 0 && o.isSettled(o.held[0].Time):
		log := heap.Pop(&o.held).(*Log)
		o.heldBytes -= log.size()
		return log, nil
	}
	return nil, nil
}
