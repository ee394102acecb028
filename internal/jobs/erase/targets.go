package erase

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/jobs/archive"
	"github.com/otel-lakehouse/lakehouse/internal/jobs/observe"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/laketable"
	"github.com/otel-lakehouse/lakehouse/internal/table/rewriter"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/attribute"
)

// Target is a table that an erasure covers.
type Target struct {
	table.Ref
	// Found is what the count saw, and Erased what the run did.
	Found, Erased rewriter.Revised
	// Purged says that the table's earlier versions have gone.
	Purged bool
	Err    error

	root     store.Store
	table    table.Table
	revision rewriter.Revision
}

// Location returns the URL of the table's lake.
func (t *Target) Location() string { return t.root.URL("") }

// KeepsPast reports whether the table has earlier versions that were not purged, and so may still hold the rows.
func (t *Target) KeepsPast() bool {
	_, isVersioned := t.table.(table.Versioned)
	return isVersioned && !t.Purged
}

func (t *Target) isUnjudged() bool { return errors.As(t.Err, new(Unjudged)) }

// place is the lake, its archive or a replica.
type place struct {
	root    store.Store
	isCopy  bool
	refs    []table.Ref // all of its tables, covered or not
	targets []*Target
	// summarised has the days whose summaries can be built anew.
	summarised map[vector.Day]bool
	err        error
}

// findTargets fails only for the lake. A copy that cannot be reached stops no other.
func (e *Erasure) findTargets(ctx context.Context) error {
	for i, root := range append([]store.Store{e.Lake}, e.Copies...) {
		p := &place{root: root, isCopy: i > 0}
		e.places = append(e.places, p)
		p.err = e.addTargets(ctx, p)
		if p.err != nil && !p.isCopy {
			return p.err
		}
		if p.err == nil && p.isCopy && len(p.refs) == 0 {
			e.warn("There is no archive at %s, or it has no rows yet.", root.URL(""))
		}
	}
	return e.checkTable(ctx)
}

// checkTable catches a Table whose rows would come back, or that is nowhere.
func (e *Erasure) checkTable(ctx context.Context) error {
	if slices.Contains(archive.SummaryTables, strings.ToLower(e.Table)) {
		return fmt.Errorf("table %s is built from the archived logs; delete from logs", e.Table)
	}
	if e.Table == "" || len(e.Targets) > 0 {
		return nil
	}
	_, err := laketable.Find(ctx, e.Lake, e.Table)
	return cmp.Or(err, fmt.Errorf("an archive would get its rows back from its table; give --table %s",
		strings.TrimPrefix(e.Table, "archive.")))
}

// addTargets lists a place, and appends the tables that it did not have before.
func (e *Erasure) addTargets(ctx context.Context, p *place) error {
	refs, err := laketable.List(ctx, p.root)
	if err != nil {
		return err
	}
	if p.isCopy {
		refs = slices.DeleteFunc(refs, func(ref table.Ref) bool { return ref.Format != table.Hive })
	}
	summarised, err := archive.SummarisedDays(ctx, p.root)
	if err != nil {
		return err
	}
	p.refs, p.summarised = refs, summarised
	for _, ref := range refs {
		isKnown := func(t *Target) bool { return t.Format == ref.Format && t.Folder == ref.Folder }
		if e.covers(ref) && !slices.ContainsFunc(p.targets, isKnown) {
			t := e.newTarget(p, ref)
			p.targets, e.Targets = append(p.targets, t), append(e.Targets, t)
		}
	}
	return nil
}

func (e *Erasure) newTarget(p *place, ref table.Ref) *Target {
	t := &Target{Ref: ref, root: p.root, table: laketable.New(p.root, ref, 0)}
	t.revision = rewriter.Revision{
		Operation: table.Delete,
		Pick: func(ctx context.Context, part *table.Snapshot) ([]table.File, error) {
			return e.pick(ctx, t, part)
		},
		Edit: attribute.FillMissing,
	}
	if archive.IsSummary(ref) {
		// Its other days are built anew. Those whose logs have expired are erased as any table is.
		t.revision.Among = func(s *table.Snapshot) []table.File {
			return table.Select(s.Files, func(f table.File) bool { return !p.summarised[f.Date] })
		}
	}
	return t
}

func (e *Erasure) covers(ref table.Ref) bool {
	switch {
	case archive.IsSummary(ref):
		return e.Table == "" || strings.EqualFold(e.Table, archive.LogsTable)
	case e.Table != "":
		return strings.EqualFold(e.Table, ref.Folder)
	}
	return !isObserved(ref)
}

// isObserved reports whether a table describes other tables' logs. It has no telemetry, but it has their bounds.
func isObserved(ref table.Ref) bool {
	return ref.Format == table.Delta && slices.Contains(observe.Tables, ref.Folder)
}
