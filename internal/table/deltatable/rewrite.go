package deltatable

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/rewriter"
)

func (t *deltaTable) Rewrite(ctx context.Context, r table.Rewrite) (output table.File, _ error) {
	staged, err := t.Stage(ctx, r)
	if err != nil {
		return output, err
	}
	if staged.Output != nil {
		output = *staged.Output
	}
	refusals, err := t.CommitStaged(ctx, []table.Staged{staged})
	return output, cmp.Or(append(refusals, err)...)
}

func (t *deltaTable) Stage(ctx context.Context, r table.Rewrite) (table.Staged, error) {
	if err := t.checkInputs(ctx, r.Inputs, recheckEvery); err != nil {
		return table.Staged{}, err
	}
	if r.Operation != "" && t.log.AppendOnly() {
		return table.Staged{}, errors.New("delta.appendOnly forbids changing its rows; unset that property first")
	}
	staged := table.Staged{Operation: r.Operation, Inputs: r.Inputs, Began: time.Now()}
	if left, exact := table.RowsOf(r.Inputs); r.Operation == table.Delete && exact && left == 0 {
		return staged, nil
	}
	key := newFileKey(ctx, r.From.Partitions, r.Inputs[0].PartitionValues)
	// The store may call this twice. Each call reads the same inputs from the start.
	err := t.log.Store.Put(ctx, key, func(to io.Writer) error {
		output, err := t.copyRows(ctx, r, key, to)
		staged.Output = &output
		return err
	})
	return staged, err
}

// recheckEvery is how long a rewrite can go on after another process has finished the same one.
const recheckEvery = 5 * time.Second

// checkInputs returns ErrOvertaken if an input has gone, by a reading of the log that is no older than maxAge.
func (t *deltaTable) checkInputs(ctx context.Context, inputs []table.File, maxAge time.Duration) error {
	if time.Since(t.refreshed) >= maxAge {
		if err := t.refresh(ctx); err != nil {
			return err
		}
	}
	if len(t.stillLive(inputs...)) < len(inputs) {
		return table.ErrOvertaken
	}
	return nil
}

func (t *deltaTable) copyRows(ctx context.Context, r table.Rewrite, key string, to io.Writer) (table.File, error) {
	w, err := rewriter.NewSortedWriter(to, r.From.ColumnsInFiles(r.From.Schema, r.From.Partitions), r.From.Style)
	if err != nil {
		return table.File{}, err
	}
	w.ExpectSize(table.SizeOf(r.Inputs))
	err = rewriter.WriteRows(ctx, r, w, func(f table.File, read func() error) error {
		return t.readInput(ctx, r.Inputs, f, read)
	})
	if err != nil {
		return table.File{}, err
	}
	if err := w.Close(nil); err != nil {
		return table.File{}, err
	}
	first := r.Inputs[0]
	output := newFile(key, first.PartitionValues, first.IngestDay, r.From.Style, w.Writer)
	output.Tier, output.Joined = r.Tier, r.Join
	if r.Operation != table.Delete {
		output.InputsLineage = table.LineageOf(r.Inputs...)
	}
	for _, f := range r.Inputs {
		if f.Newest.After(output.Newest) {
			output.Newest = f.Newest
		}
	}
	return output, nil
}

// readInput reads one of the inputs, unless the rewrite has been overtaken.
func (t *deltaTable) readInput(ctx context.Context, inputs []table.File, f table.File, read func() error) error {
	if time.Since(t.refreshed) >= recheckEvery {
		if err := t.checkInputs(ctx, inputs, 0); err != nil {
			return err
		}
	}
	err := read()
	if errors.Is(err, store.ErrNotFound) {
		return t.explainMissing(ctx, f)
	}
	return err
}

// explainMissing tells an input that another writer has since merged or dropped from one that is lost.
func (t *deltaTable) explainMissing(ctx context.Context, f table.File) error {
	if err := t.checkInputs(ctx, []table.File{f}, 0); err != nil {
		return err
	}
	return fmt.Errorf("%s is in the table's log but missing from the store; "+
		"put it back, or run lakehouse verify --repair to take it out of the table", t.log.Store.URL(f.Key))
}
