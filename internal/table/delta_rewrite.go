package table

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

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
	columns := r.From.FileColumns()
	w, err := NewSortedWriter(to, columns, r.From.PlainStrings)
	if err != nil {
		return File{}, err
	}
	var newest time.Time
	for f, read := range r.From.Scan(ctx, Scan{Files: r.Inputs, Columns: columns, Progress: r.Progress}) {
		if time.Since(t.refreshed) >= recheckEvery {
			if err := t.checkInputs(ctx, r.Inputs, 0); err != nil {
				return File{}, err
			}
		}
		err := read(w.Add)
		if errors.Is(err, store.ErrNotFound) {
			return File{}, t.explainMissing(ctx, f)
		}
		if err != nil {
			return File{}, err
		}
		if f.Newest.After(newest) {
			newest = f.Newest
		}
	}
	if err := errors.Join(w.Flush(), w.Close(nil)); err != nil {
		return File{}, err
	}
	first := r.Inputs[0]
	if stated, exact := RowsOf(r.Inputs); exact && stated != w.Stats().Rows {
		const fault = "files near %s hold %d rows, but the log says %d; run lakehouse verify"
		return File{}, fmt.Errorf(fault, first.Key, w.Stats().Rows, stated)
	}
	output := newFile(key, first.partition, first.IngestDay, w.Writer)
	output.Tier, output.Newest = r.Tier, newest
	return output, nil
}

// explainMissing tells an input that another writer has since merged or dropped from one that is lost.
func (t *deltaTable) explainMissing(ctx context.Context, f File) error {
	if err := t.checkInputs(ctx, []File{f}, 0); err != nil {
		return err
	}
	return fmt.Errorf("%s is in the table's log but missing from the store; "+
		"put it back, or run lakehouse verify --repair to take it out of the table", t.log.Store.URL(f.Key))
}
