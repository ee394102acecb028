package hivetable

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/otel-lakehouse/lakehouse/internal/foundation/chance"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/rewriter"
	"github.com/otel-lakehouse/lakehouse/internal/table/scanner"
)

// A Hive table has no log in which to exchange files. So a rewrite puts each file's new content under its old name,
// which is one step in every store. Bookmarks, the archival job's numbering and replicas all go by those names.
// For the same reason a file stays even when no row is left in it, and keeps the notes in its footer.
//
// The store replaces a file only if it is still the one that was read, so no rewrite can undo another.

const (
	rewritesAtOnce = 8
	// paddingNote makes a file's size differ from that of the file that it replaces.
	// The store, replication and the summaries tell by the size that a file has changed.
	paddingNote = "lakehouse.padding"
)

var errSameSize = errors.New("the new file is as large as the old")

// Rewrite replaces each input by itself, and returns no file. The indexes are left to UpdateIndex.
func (t *hiveTable) Rewrite(ctx context.Context, r table.Rewrite) (table.File, error) {
	if r.Operation == "" {
		return table.File{}, fmt.Errorf("%s is an archive, whose files cannot be merged in one step", t.ref.Name)
	}
	var rewrites errgroup.Group
	rewrites.SetLimit(rewritesAtOnce)
	isReplaced := make([]bool, len(r.Inputs))
	for i, f := range r.Inputs {
		one := r
		one.Inputs = []table.File{f}
		if len(r.Inputs) > 1 {
			one.Progress = nil // It is for one goroutine, and files that share a rewrite are small.
		}
		rewrites.Go(func() error {
			chance.Yield(ctx, "rewrite "+r.From.Store.URL(f.Key))
			err := replaceInPlace(ctx, one)
			isReplaced[i] = err == nil
			if err != nil && errors.Is(store.CheckUnchanged(ctx, r.From.Store, f.Object()), store.ErrChanged) {
				return table.ErrOvertaken
			}
			return err
		})
	}
	partly := table.PartlyRewritten{Cause: rewrites.Wait()}
	if partly.Cause == nil {
		return table.File{}, nil
	}
	for i, f := range r.Inputs {
		if isReplaced[i] {
			partly.Replaced = append(partly.Replaced, f)
		}
	}
	return table.File{}, partly
}

func replaceInPlace(ctx context.Context, r table.Rewrite) error {
	f, folder := r.Inputs[0], r.From.Store
	footer, err := scanner.ReadFooter(ctx, folder, f.Object())
	if err != nil {
		return err
	}
	notes := footer.Notes()
	maps.DeleteFunc(notes, func(name, _ string) bool { return !strings.HasPrefix(name, "lakehouse.") })
	content := func(to io.Writer) error { return writeReplacement(ctx, r, notes, to) }
	err = folder.Replace(ctx, f.Object(), content)
	if errors.Is(err, errSameSize) {
		notes[paddingNote] += " "
		err = folder.Replace(ctx, f.Object(), content)
	}
	return err
}

func writeReplacement(ctx context.Context, r table.Rewrite, notes map[string]string, to io.Writer) error {
	columns := r.From.FileColumns()
	w, err := rewriter.NewSortedWriter(to, columns, r.From.Style)
	if err != nil {
		return err
	}
	w.ExpectSize(table.SizeOf(r.Inputs))
	if err := rewriter.WriteRows(ctx, r, w, func(_ table.File, read func() error) error { return read() }); err != nil {
		return err
	}
	maps.Copy(notes, FooterNotes(columns, w.Stats()))
	if err := w.Close(notes); err != nil {
		return err
	}
	if w.Size() == r.Inputs[0].Size {
		return errSameSize
	}
	return nil
}
