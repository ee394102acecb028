package table

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
)

func (*deltaTable) CanRewrite() bool { return true }

func (t *deltaTable) Rewrite(ctx context.Context, r Rewrite) (output File, _ error) {
	if err := t.checkInputs(ctx, r.Inputs, recheckEvery); err != nil {
		return File{}, err
	}
	began := time.Now()
	key := newFileKey(ctx, r.From.Partitions, r.Inputs[0].partition)
	// The store may call this twice. Each call reads the same inputs from the start.
	err := t.log.Store.Put(ctx, key, func(to io.Writer) (err error) {
		output, err = t.copyRows(ctx, r, key, to)
		return err
	})
	if err != nil {
		return File{}, err
	}
	return output, t.Commit(ctx, Commit{Operation: "OPTIMIZE", Remove: r.Inputs, replacement: &output, began: began})
}

// recheckEvery is how long a rewrite can go on after another process has finished the same one.
const recheckEvery = 5 * time.Second

// checkInputs returns ErrOvertaken if an input has gone, by a reading of the log that is no older than maxAge.
func (t *deltaTable) checkInputs(ctx context.Context, inputs []File, maxAge time.Duration) error {
	if time.Since(t.refreshed) >= maxAge {
		if err := t.refresh(ctx); err != nil {
			return err
		}
	}
	if len(t.stillLive(inputs...)) < len(inputs) {
		return ErrOvertaken
	}
	return nil
}

func (t *deltaTable) copyRows(ctx context.Context, r Rewrite, key string, to io.Writer) (File, error) {
	w, err := NewSortedWriter(to, r.From.columns(r.From.Schema, r.From.Partitions), r.From.Style)
	if err != nil {
		return File{}, err
	}
	stated, exact := RowsOf(r.Inputs)
	if r.Join {
		err = w.addInParts(t.inputRows(ctx, r, w))
	} else {
		err = w.addSorted(ctx, t.inputRows(ctx, r, nil), stated)
	}
	if err != nil {
		return File{}, err
	}
	if err := w.Close(nil); err != nil {
		return File{}, err
	}
	first := r.Inputs[0]
	if exact && stated != w.Stats().Rows {
		const fault = "files near %s hold %d rows, but the log says %d; run lakehouse verify"
		return File{}, fmt.Errorf(fault, first.Key, w.Stats().Rows, stated)
	}
	output := newFile(key, first.partition, first.IngestDay, r.From.Style, w.Writer)
	output.Tier, output.Joined = r.Tier, r.Join
	for _, f := range r.Inputs {
		if f.Newest.After(output.Newest) {
			output.Newest = f.Newest
		}
	}
	return output, nil
}

// inputRows gives the rows of a rewrite's inputs. If joinTo is set, it takes the files that it can as they are.
func (t *deltaTable) inputRows(ctx context.Context, r Rewrite, joinTo *SortedWriter) rowSource {
	var furthest int64
	return func(columns *arrow.Schema, visit Visit) error {
		// Even for the sort keys alone, a few large requests cost less than one for each row group.
		scan := Scan{Files: r.Inputs, Columns: columns, gap: pieceSize}
		if joinTo != nil {
			scan.joinTo = joinTo.Writer
		}
		if columns.NumFields() >= r.From.FileColumns().NumFields() { // A sort also takes a quick look at its keys.
			scan.Progress = func(done, total int64) {
				furthest = max(furthest, done)
				r.Progress.Tell(furthest, total)
			}
		}
		for f, read := range r.From.Scan(ctx, scan) {
			if time.Since(t.refreshed) >= recheckEvery {
				if err := t.checkInputs(ctx, r.Inputs, 0); err != nil {
					return err
				}
			}
			err := read(visit)
			if errors.Is(err, store.ErrNotFound) {
				return t.explainMissing(ctx, f)
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
}

// explainMissing tells an input that another writer has since merged or dropped from one that is lost.
func (t *deltaTable) explainMissing(ctx context.Context, f File) error {
	if err := t.checkInputs(ctx, []File{f}, 0); err != nil {
		return err
	}
	return fmt.Errorf("%s is in the table's log but missing from the store; "+
		"put it back, or run lakehouse verify --repair to take it out of the table", t.log.Store.URL(f.Key))
}
