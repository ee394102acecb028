package erase

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/otel-lakehouse/lakehouse/internal/jobs/iceberg"
	"github.com/otel-lakehouse/lakehouse/internal/jobs/observe"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/deltatable"
	"github.com/otel-lakehouse/lakehouse/internal/table/laketable"
	"github.com/otel-lakehouse/lakehouse/internal/table/rewriter"
)

// purgeAll leaves out a table whose rows are not all erased, since its past would be given up for nothing.
func (e *Erasure) purgeAll(ctx context.Context) {
	lake := e.places[0]
	var purged []string
	for _, t := range lake.targets {
		if _, hasPast := t.table.(table.Versioned); !hasPast || t.Err != nil || ctx.Err() != nil {
			continue
		}
		uncommitted, err := e.purge(ctx, t.Ref)
		t.Purged, t.Err = err == nil, err
		if err == nil && uncommitted != nil {
			t.Err = e.checkUncommitted(ctx, uncommitted)
			purged = append(purged, uncommitted.Store.URL(""))
		}
	}
	for _, ref := range lake.refs {
		if isObserved(ref) && ref.Folder != observe.CommitInfo && len(purged) > 0 {
			lake.err = errors.Join(lake.err, e.purgeObserved(ctx, ref, purged))
		}
	}
	for _, p := range e.places {
		p.err = errors.Join(p.err, deleteUnfinished(ctx, p.root))
	}
}

// purge returns the table's uncommitted files, or nil if it has no commits.
func (e *Erasure) purge(ctx context.Context, ref table.Ref) (*table.Snapshot, error) {
	mirrored := func(ctx context.Context) error { return e.purgeMirror(ctx, ref) }
	purge := table.Purge{Mirrored: mirrored, Progress: e.step("purging " + ref.Name)}
	done, err := deltatable.New(e.Lake, ref, 0).Purge(ctx, purge)
	if errors.Is(err, table.ErrEmpty) {
		return nil, nil
	}
	return done.Uncommitted, err
}

func (e *Erasure) purgeMirror(ctx context.Context, ref table.Ref) error {
	mirror := iceberg.New(e.Lake, ref)
	inCatalog, err := mirror.Purge(ctx, func(ctx context.Context) error { return e.updateCatalog(ctx, mirror) })
	switch {
	case errors.Is(err, iceberg.ErrNoMirror):
		e.warn("Table %s has Iceberg metadata that Lakehouse does not keep. It may hold bounds of the rows.", ref.Name)
	case err != nil:
		return fmt.Errorf("its Iceberg mirror: %w", err)
	case inCatalog && e.Catalog == nil:
		e.warn("A catalog has an earlier snapshot of table %s, which can no longer be read. "+
			"A collector updates it, or lakehouse iceberg --config does.", ref.Name)
	}
	return nil
}

// checkUncommitted looks for the rows in the files that a purge had to leave.
func (e *Erasure) checkUncommitted(ctx context.Context, uncommitted *table.Snapshot) error {
	var holders []table.File
	for _, f := range uncommitted.Files {
		match, err := e.Condition.Matching(ctx, e.withDeclared(uncommitted.WithFiles([]table.File{f})))
		if errors.Is(err, store.ErrNotFound) {
			continue
		}
		if err != nil {
			return err
		}
		if !match.Rows.IsEmpty() {
			holders = append(holders, f)
		}
	}
	if len(holders) == 0 {
		return nil
	}
	newest := slices.MaxFunc(holders, func(a, b table.File) int { return a.Written.Compare(b.Written) })
	due, url := newest.Written.Add(table.MinVacuumAge), uncommitted.Store.URL(newest.Key)
	if due.Before(time.Now()) {
		return fmt.Errorf("%d uncommitted files hold such rows, such as %s; they are older than the table, "+
			"so check them and delete them by hand", len(holders), url)
	}
	return fmt.Errorf("%d uncommitted files hold such rows, such as %s; a commit may yet name them, "+
		"so run this again after %s", len(holders), url, due.Add(time.Second).UTC().Format(time.RFC3339))
}

// purgeObserved takes some tables' bounds out of a table that has copied their logs.
func (e *Erasure) purgeObserved(ctx context.Context, ref table.Ref, urls []string) error {
	edit := observe.WithoutBounds(urls)
	revision := rewriter.Revision{
		Operation: table.Update, Progress: e.step("purging " + ref.Name),
		Pick: func(ctx context.Context, part *table.Snapshot) ([]table.File, error) {
			return rewriter.Changed(ctx, part, edit)
		},
		Edit: func(*table.Snapshot) table.Edit { return edit },
	}
	_, err := revision.Run(ctx, laketable.New(e.Lake, ref, 0))
	if err == nil {
		_, err = e.purge(ctx, ref)
	}
	if err != nil {
		return fmt.Errorf("table %s: %w", ref.Name, err)
	}
	return nil
}

// deleteUnfinished deletes what killed writers have left on a disk. A live writer notices, and writes its file again.
func deleteUnfinished(ctx context.Context, root store.Store) error {
	unfinished, err := root.List(ctx, store.Unfinished+"/", false)
	if err != nil {
		return err
	}
	_, err = table.DeleteAll(ctx, root, unfinished, nil)
	return err
}
