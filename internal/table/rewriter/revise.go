package rewriter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/foundation/retry"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table"
)

// Revision is a change of rows throughout a table: it looks at each file, and rewrites those that need it.
//
// Compaction may merge a file between the look and the rewrite. The rewrite is then overtaken, and the revision goes
// round again, for the files that it has not seen. A round in which nothing is overtaken has covered every row of its
// snapshot. No merge can undo a rewrite, since a merge commits only while all its inputs are live.
// A revision keeps no state in the store, so one that was stopped is finished by running it again.
type Revision struct {
	Operation table.Operation
	// Columns, if set, are given to each snapshot. See Snapshot.WithColumns.
	Columns *arrow.Schema
	// Among, if set, returns the files of a snapshot that are to be looked at.
	Among func(*table.Snapshot) []table.File
	// Pick is shown a few of those at a time, and returns the ones to rewrite. It may Drop rows from them.
	Pick func(ctx context.Context, part *table.Snapshot) ([]table.File, error)
	// Edit, if set, returns the edit for a snapshot's files.
	Edit func(*table.Snapshot) table.Edit
	// DryRun only picks and counts.
	DryRun bool
	// Progress is told how many bytes of the files are done. It begins anew with each round.
	Progress table.Progress

	passed map[table.FileVersion]bool // those that Pick did not return, in this run or an earlier one
}

// Revised counts the files that a revision has rewritten, or with DryRun would rewrite.
type Revised struct {
	Files, Bytes int64
	// Rows are those that are left in them, as far as the statistics tell. Dropped are the others.
	Rows, Dropped int64
}

func (r *Revised) add(files []table.File) {
	rows, _ := table.RowsOf(files)
	r.Files += int64(len(files))
	r.Bytes += table.SizeOf(files)
	r.Rows += rows
	r.Dropped += table.DroppedFrom(files...)
}

const (
	// A part is shown to Pick at once. These bound the row numbers that are held.
	partFiles, partBytes = 256, 512 << 20
	// Small files of a part share a rewrite, up to this size, so that each does not cost a commit.
	sharedRewriteBytes = 16 << 20
	// maxFailedRewrites ends a revision in which nothing seems to work.
	maxFailedRewrites = 5
)

// Run revises a table. A file that fails stops no other, but an error of Pick that is not about a file ends the run.
// Running the same Revision again spares it the look at the files that needed nothing.
func (r *Revision) Run(ctx context.Context, t table.Table) (done Revised, _ error) {
	if r.passed == nil {
		r.passed = map[table.FileVersion]bool{}
	}
	var last round
	err := retry.Usual(10, nil).Do(ctx, func() error {
		if r.DryRun {
			done = Revised{} // Nothing was rewritten, so this round picks the last one's files again.
		}
		last = round{Revision: r, table: t, done: &done}
		last.run(ctx)
		return last.overtaken
	})
	if errors.Is(err, table.ErrOvertaken) {
		err = errors.New("other writers kept replacing its files; run this again")
	}
	return done, cmp.Or(ctx.Err(), errors.Join(append(last.faults, err)...))
}

// round is one pass over a snapshot.
type round struct {
	*Revision
	table table.Table
	from  *table.Snapshot
	done  *Revised

	doneBytes, totalBytes int64
	faults                []error
	overtaken             error // why another round is needed
}

func (r *round) run(ctx context.Context) {
	files, err := r.open(ctx)
	if err != nil {
		r.faults = append(r.faults, err)
		return
	}
	r.totalBytes = table.SizeOf(files)
	for _, files := range cut(files, partFiles, partBytes) {
		picked, err := r.pick(ctx, files)
		if err != nil {
			r.faults = append(r.faults, err)
			return
		}
		r.doneBytes += table.SizeOf(files) - table.SizeOf(picked)
		for _, inputs := range r.together(picked) {
			r.rewrite(ctx, inputs)
			r.doneBytes += table.SizeOf(inputs)
			if ctx.Err() != nil || len(r.faults) >= maxFailedRewrites {
				return
			}
		}
		r.Progress.Tell(r.doneBytes, r.totalBytes)
	}
}

// open takes the round's snapshot, and returns the files to look at.
func (r *round) open(ctx context.Context) (files []table.File, err error) {
	// An archive that is opened for a change may have columns that disagree, and a rewrite would lose values.
	_, isVersioned := r.table.(table.Versioned)
	r.from, err = r.table.Snapshot(ctx, table.View{ForChange: isVersioned})
	if errors.Is(err, table.ErrEmpty) {
		return nil, nil
	}
	if err == nil && r.Columns != nil {
		r.from, err = r.from.WithColumns(r.Columns)
	}
	if err != nil {
		return nil, err
	}
	files = r.from.Files
	if r.Among != nil {
		files = r.Among(r.from)
	}
	isRewritten := func(f table.File) bool { return errors.Is(f.Fault, table.ErrRewritten) }
	if slices.ContainsFunc(files, isRewritten) {
		r.overtaken = table.ErrOvertaken
	}
	unread := table.Select(files, func(f table.File) bool { return f.Fault != nil && !isRewritten(f) })
	if len(unread) > 0 {
		r.faults = append(r.faults, fmt.Errorf("%d files cannot be read, such as %w", len(unread), unread[0].Fault))
	}
	return table.Select(files, func(f table.File) bool { return f.Fault == nil && !r.passed[f.Version()] }), nil
}

func (r *round) pick(ctx context.Context, files []table.File) ([]table.File, error) {
	picked, err := r.Pick(ctx, r.from.WithFiles(files))
	if err != nil && r.anyHasGone(ctx, files) {
		r.overtaken = table.ErrOvertaken
		return nil, nil
	}
	if errors.Is(err, store.ErrNotFound) {
		err = fmt.Errorf("%w; put the file back, or run lakehouse verify --repair", err)
	}
	if err != nil {
		return nil, err
	}
	for _, f := range files {
		r.passed[f.Version()] = true
	}
	for _, f := range picked {
		delete(r.passed, f.Version())
	}
	return picked, nil
}

// anyHasGone reports whether one of the files is no longer in the table, which explains an error in reading them.
func (r *round) anyHasGone(ctx context.Context, files []table.File) bool {
	now, err := r.table.Snapshot(ctx, table.View{})
	if err != nil {
		return false
	}
	live := map[table.FileVersion]bool{}
	for _, f := range now.Files {
		live[f.Version()] = true
	}
	return slices.ContainsFunc(files, func(f table.File) bool { return !live[f.Version()] })
}

// together returns the inputs of each rewrite.
func (r *round) together(files []table.File) (rewrites [][]table.File) {
	groups := map[string][]table.File{}
	for _, f := range files {
		key := r.from.GroupOf(f)
		groups[key] = append(groups[key], f)
	}
	for _, key := range slices.Sorted(maps.Keys(groups)) {
		rewrites = append(rewrites, cut(groups[key], partFiles, sharedRewriteBytes)...)
	}
	return rewrites
}

func (r *round) rewrite(ctx context.Context, inputs []table.File) {
	// Not the tier of fresh files, since only those of a higher one keep their Newest.
	rewrite := table.Rewrite{From: r.from, Inputs: inputs, Operation: r.Operation, Tier: 1}
	rewrite.Progress = func(read, _ int64) { r.Progress.Tell(r.doneBytes+read, r.totalBytes) }
	if r.Edit != nil {
		rewrite.Edit = r.Edit(r.from)
	}
	for _, f := range inputs {
		rewrite.Tier = max(rewrite.Tier, f.Tier)
	}
	err := r.from.CheckCopy(inputs...)
	if err == nil && !r.DryRun {
		_, err = r.table.Rewrite(ctx, rewrite)
	}
	var partly table.PartlyRewritten
	if errors.As(err, &partly) {
		r.done.add(partly.Replaced)
	}
	switch {
	case err == nil:
		r.done.add(inputs)
	case errors.Is(err, table.ErrOvertaken):
		r.overtaken = err
	default:
		r.faults = append(r.faults, err)
	}
}

// cut divides files, in order, into runs of at most a count and a size. A larger file is a run by itself.
func cut(files []table.File, count int, size int64) (runs [][]table.File) {
	var held int64
	for _, f := range files {
		if len(runs) == 0 || len(runs[len(runs)-1]) == count || held+f.Size > size {
			runs, held = append(runs, nil), 0
		}
		runs[len(runs)-1] = append(runs[len(runs)-1], f)
		held += f.Size
	}
	return runs
}
