package rewriter

import (
	"context"
	"errors"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/table"
)

// rowSource visits some rows, with at least the given columns. Each call gives the same rows in the same order.
type rowSource func(columns *arrow.Schema, visit table.Visit) error

// These keep the pieces in a spill file from getting tiny.
const (
	maxRanges = 256  // A range that is then too large is split again.
	dealtRows = 8192 // Smaller batches are gathered before they are dealt.
)

var (
	errTooLarge = errors.New("the rows do not fit in memory")
	errRepeated = errors.New("the rows share large values, of which each range would need a copy")
)

// addAll is addSorted for the whole file.
func (w *SortedWriter) addAll(ctx context.Context, source rowSource, count int64) error {
	if w.series != nil && count > groupRows {
		if err := w.order.findBands(source, w.schema); err != nil {
			return err
		}
	}
	return w.addSorted(ctx, source, count)
}

// addSorted writes all the rows of a source in order, however many they are.
// Count is their number as the log states it, which may be too low.
//
// Rows that fit in memory are sorted there. Otherwise a sample of the sort keys cuts them into ranges,
// one pass deals the rows to their ranges in a temporary file, and each range is then sorted in the same way.
// They are sorted only a part at a time on a machine that has no temporary folder,
// and where that order would scatter the rows that share large values.
func (w *SortedWriter) addSorted(ctx context.Context, source rowSource, count int64) error {
	if w.held == nil || len(w.order.columns) == 0 {
		return w.addInParts(source)
	}
	err := source(w.schema, func(batch arrow.RecordBatch, rows []int32) error {
		w.held.AppendRows(batch, rows)
		if w.outgrowsBudget(count) {
			return errTooLarge
		}
		return nil
	})
	if err == nil {
		return w.Flush()
	}
	if !errors.Is(err, errTooLarge) {
		return err
	}
	rowBytes := float64(w.held.Size()) / float64(w.held.Rows())
	w.held.Reset()
	ranges, err := newSpill(w.schema)
	if err != nil {
		return w.addInParts(source)
	}
	defer ranges.close()
	err = w.deal(source, rowBytes, ranges)
	if errors.Is(err, errRepeated) {
		w.held.Reset()
		return w.addInParts(source)
	}
	if err != nil {
		return err
	}
	for i, rows := range ranges.rows {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := w.addSorted(ctx, ranges.source(i), rows); err != nil {
			return err
		}
	}
	return nil
}

func (w *SortedWriter) addInParts(source rowSource) error {
	if err := source(w.schema, w.Add); err != nil {
		return err
	}
	return w.Flush()
}

// outgrowsBudget reports whether the rows that are held, or all that are to come, are too large to sort in memory.
func (w *SortedWriter) outgrowsBudget(count int64) bool {
	size, rows := int64(w.held.Size()), int64(w.held.Rows())
	switch {
	case rows == count || rows < 2: // There is nothing to gain by splitting.
		return false
	case size >= int64(w.budget):
		return true
	}
	return size >= int64(w.budget)/8 && size*count/rows >= 2*int64(w.budget)
}

// deal puts each row of a source in its range of a spill file.
func (w *SortedWriter) deal(source rowSource, rowBytes float64, to *spill) error {
	defer to.dropBuffers()
	sample := vector.NewSample(w.order.by())
	err := source(table.Only(w.schema, w.order.needs()...), func(batch arrow.RecordBatch, rows []int32) error {
		sample.Add(w.order.keysOf(batch), rows)
		return nil
	})
	if err != nil {
		return err
	}
	rangeBytes := float64(w.budget) / 2 // That leaves room for ranges whose rows are wider than most.
	splitter := sample.Splitter(min(int(float64(sample.Rows())*rowBytes/rangeBytes)+2, maxRanges))
	lists := make([][]int32, splitter.Ranges())
	split := func(batch arrow.RecordBatch, rows []int32) error {
		splitter.Split(w.order.keysOf(batch), rows, lists)
		if err := to.add(batch, lists); err != nil {
			return err
		}
		if to.excess > int64(w.budget) {
			return errRepeated
		}
		return nil
	}
	splitHeld := func() error {
		if w.held.Rows() == 0 {
			return nil
		}
		defer w.held.Reset()
		return split(w.held.Batch(), vector.Sequence(nil, w.held.Rows()))
	}
	err = source(w.schema, func(batch arrow.RecordBatch, rows []int32) error {
		if len(rows) >= dealtRows {
			if err := splitHeld(); err != nil {
				return err
			}
			return split(batch, rows)
		}
		w.held.AppendRows(batch, rows)
		if w.held.Size() < w.budget/4 {
			return nil
		}
		return splitHeld()
	})
	if err != nil {
		return err
	}
	return splitHeld()
}
