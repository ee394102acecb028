// Package erase deletes rows from a lake, and from every copy that Lakehouse has made of them.
//
// An erasure takes these steps:
//
//  1. It lists the tables: the lake's, then the archive's, then each replica's (targets.go). Rows are copied in that
//     order, so erasing them in that order leaves no job a source from which to bring them back.
//  2. It counts the rows that match, and changes nothing. The caller shows the counts.
//  3. It starts a record in the lake, which also tells an archival job that its snapshot is stale (record.go).
//  4. It rewrites each table's files without the rows, and brings its Iceberg mirror level. In an archive, it first
//     settles the uploads that are under way, which may hold the rows.
//  5. It builds each archive's summaries and indexes anew.
//  6. If asked to, it purges each Delta table of its past (purge.go).
//  7. It searches the files in which collectors have kept requests, and fails for each that has a match (requests.go).
//
// No step relies on what an earlier run found, so an erasure that was killed is finished by running it again.
package erase

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/jobs/archive"
	"github.com/otel-lakehouse/lakehouse/internal/jobs/iceberg"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/rewriter"
	"github.com/otel-lakehouse/lakehouse/internal/table/role"
)

// Job says what to erase, and where.
type Job struct {
	Lake store.Store
	// Copies are the lake's archive, unless that lies in the lake, and then its replicas.
	// Only their archived tables are covered.
	Copies    []store.Store
	Condition Condition
	// Table, if set, is the only one to cover, with its copies.
	Table string
	Purge bool

	// The rest may be left out. Declared has the columns that the settings give each table, by its folder.
	Declared map[string]*arrow.Schema
	// Workspace is that of the archival job. Otherwise it is told from the audit logs.
	Workspace string
	// Journals are the folders of collectors' journals, other than those in the lake's own _journal.
	Journals []store.Store
	// Catalog is given the mirrors' new snapshots.
	Catalog *iceberg.Catalog
	// Progress is called as each step begins, with its name.
	Progress func(step string) table.Progress
	// Warn is told of what the erasure cannot reach.
	Warn func(text string)
}

// Erasure is a job whose rows have been counted.
type Erasure struct {
	Job
	Targets []*Target
	// RecordURL is set once Run has begun its record.
	RecordURL string

	places   []*place
	held     []heldFile
	record   *record
	warnings []string
}

// Count finds the tables and their matching rows. A table that fails stops no other, and keeps its error.
func (j Job) Count(ctx context.Context) (*Erasure, error) {
	e := &Erasure{Job: j}
	if err := e.findTargets(ctx); err != nil {
		return nil, err
	}
	for _, t := range e.Targets {
		t.Found, t.Err = e.revise(ctx, t, true)
		if t.isUnjudged() {
			t.Found = rewriter.Revised{} // Its first files may have been judged, but their rows will stay too.
		}
		if err := ctx.Err(); err != nil {
			return nil, err
		}
	}
	e.searchRequests(ctx)
	return e, ctx.Err()
}

// FoundNothing reports whether the count has shown that there is no row to delete.
// A table or a copy that could not be read may have some, and Run tries it again.
func (e *Erasure) FoundNothing() bool {
	mayMatch := func(t *Target) bool { return t.Found.Files > 0 || t.Err != nil && !t.isUnjudged() }
	isUnlisted := func(p *place) bool { return p.err != nil }
	return !slices.ContainsFunc(e.Targets, mayMatch) && !slices.ContainsFunc(e.places, isUnlisted)
}

// Err returns what has failed so far. Each error names its table or file.
func (e *Erasure) Err() (faults error) {
	for _, p := range e.places {
		for _, t := range p.targets {
			if t.Err != nil {
				faults = errors.Join(faults, fmt.Errorf("table %s in %s: %w", t.Name, t.Location(), t.Err))
			}
		}
		if p.err != nil {
			faults = errors.Join(faults, fmt.Errorf("%s: %w", p.root.URL(""), p.err))
		}
	}
	for _, f := range e.held {
		faults = errors.Join(faults, f.fault)
	}
	return faults
}

// Run erases the rows, those that have come since the count too. It returns what Err does.
func (e *Erasure) Run(ctx context.Context) error {
	if err := e.beginRecord(ctx); err != nil {
		return fmt.Errorf("nothing was deleted, since its record could not be written: %w", err)
	}
	err := e.eraseAll(ctx)
	if err == nil && e.Purge {
		e.purgeAll(ctx)
	}
	e.searchRequests(ctx)
	err = errors.Join(err, cmp.Or(ctx.Err(), e.Err()))
	return errors.Join(err, e.endRecord(ctx, err))
}

func (e *Erasure) eraseAll(ctx context.Context) error {
	for _, p := range e.places {
		if err := e.erasePlace(ctx, p); err != nil {
			return err
		}
		p.err = cmp.Or(p.err, e.rebuildDerived(ctx, p))
	}
	return nil
}

// erasePlace lists the place again, before and after its tables. The count may be hours old,
// and until a table is erased, a job can copy its rows into an archived table that did not exist.
func (e *Erasure) erasePlace(ctx context.Context, p *place) error {
	for done := 0; ; done = len(p.targets) {
		p.err = errors.Join(e.settleUploads(ctx, p.root), e.addTargets(ctx, p))
		if done == len(p.targets) {
			return ctx.Err()
		}
		for _, t := range p.targets[done:] {
			if err := e.eraseTable(ctx, t); err != nil {
				return err
			}
		}
	}
}

// eraseTable returns only an error that must end the erasure. The table keeps its own.
func (e *Erasure) eraseTable(ctx context.Context, t *Target) error {
	if t.isUnjudged() {
		return nil
	}
	var unsettled error
	_, isVersioned := t.table.(table.Versioned)
	if !isVersioned { // It may be the copy of a table of the same place, which was erased just now.
		unsettled = e.settleUploads(ctx, t.root)
	}
	t.Erased, t.Err = e.revise(ctx, t, false)
	t.Err = errors.Join(unsettled, t.Err)
	if isVersioned {
		t.Err = errors.Join(t.Err, e.updateMirror(ctx, t))
	}
	return cmp.Or(ctx.Err(), e.addToRecord(ctx, t))
}

// settleUploads keeps out the copies that jobs have made of rows before those were erased.
func (e *Erasure) settleUploads(ctx context.Context, root store.Store) error {
	return archive.SettleUploads(ctx, root, func(url string) {
		e.warn("Waiting for a job that is storing %s. If it has died, this takes up to %.0f minutes.",
			url, archive.NoticeLife.Minutes())
	})
}

// revise counts or erases a table's rows.
func (e *Erasure) revise(ctx context.Context, t *Target, onlyCount bool) (rewriter.Revised, error) {
	step := "erasing "
	if onlyCount {
		step = "searching "
	}
	t.revision.DryRun, t.revision.Progress = onlyCount, e.step(step+t.Name)
	return t.revision.Run(ctx, t.table)
}

// pick returns the files that hold matching rows, without those rows.
func (e *Erasure) pick(ctx context.Context, t *Target, part *table.Snapshot) ([]table.File, error) {
	found, err := e.Condition.Matching(ctx, e.withDeclared(part))
	if err != nil {
		return nil, err
	}
	e.warnOfColumns(t, found)
	picked := part.Drop(found.Rows)
	for _, f := range part.Files {
		// The rows that another engine has marked as deleted are still in the file, and no scan shows them.
		isPicked := func(other table.File) bool { return other.Key == f.Key }
		if e.Purge && f.HasDeletions() && !slices.ContainsFunc(picked, isPicked) {
			picked = append(picked, f)
		}
	}
	return picked, nil
}

// warnOfColumns warns of each column that leaves a match in doubt.
// That is no failure, since the doubt may never end, and the rows that do match must go all the same.
func (e *Erasure) warnOfColumns(t *Target, found Match) {
	warnOfEach := func(columns []string, format string) {
		for _, column := range columns {
			e.warn(format, t.Name, t.Location(), column)
		}
	}
	warnOfEach(found.Lacking, "Warning: some files of table %s in %s were written without the column %s. "+
		"It is null in all their rows, so the condition may misjudge them.")
	warnOfEach(found.Unexplained, "Warning: table %s in %s does not say which attribute its column %s holds. "+
		"If it is one that you named, give --config, or name the column with --where.")
}

// withDeclared tells a condition which attributes a table's columns hold, where the table does not say so itself.
func (e *Erasure) withDeclared(s *table.Snapshot) *table.Snapshot {
	described := *s
	if declared := e.Declared[s.Folder]; declared != nil {
		described.Schema = role.WithOrigins(s.Schema, declared)
	}
	return &described
}

func (e *Erasure) updateMirror(ctx context.Context, t *Target) error {
	mirror := iceberg.New(t.root, t.Ref)
	err := mirror.Update(ctx)
	if err == nil {
		err = e.updateCatalog(ctx, mirror)
	}
	if err != nil {
		return fmt.Errorf("its Iceberg mirror: %w", err)
	}
	return nil
}

func (e *Erasure) updateCatalog(ctx context.Context, mirror *iceberg.Mirror) error {
	if e.Catalog == nil {
		return nil
	}
	return e.Catalog.Update(ctx, mirror)
}

// rebuildDerived renews what an archive has worked out from its rows: the summaries, and the bounds in its indexes.
func (e *Erasure) rebuildDerived(ctx context.Context, p *place) (faults error) {
	if slices.ContainsFunc(p.targets, func(t *Target) bool { return archive.IsSummary(t.Ref) }) {
		faults = archive.Resummarise(ctx, p.root, e.Workspace, e.step("summarising"))
	}
	// The first update makes a job give up an outdated index, and the second replaces one that was already on its way.
	return errors.Join(faults, updateIndexes(ctx, p), e.settleUploads(ctx, p.root), updateIndexes(ctx, p))
}

func updateIndexes(ctx context.Context, p *place) (faults error) {
	for _, t := range p.targets {
		if indexed, isOne := t.table.(table.Indexed); isOne {
			faults = errors.Join(faults, indexed.UpdateIndex(ctx))
		}
	}
	return faults
}

func (j *Job) step(name string) table.Progress {
	if j.Progress == nil {
		return nil
	}
	return j.Progress(name)
}

// warn tells each text once, since the count and the run come upon the same things.
func (e *Erasure) warn(format string, arguments ...any) {
	if text := fmt.Sprintf(format, arguments...); e.Warn != nil && !slices.Contains(e.warnings, text) {
		e.warnings = append(e.warnings, text)
		e.Warn(text)
	}
}
