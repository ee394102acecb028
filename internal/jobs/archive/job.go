// Package archive runs the two daily jobs: archival, which copies finished ingest
// days into a Hive archive and summarises them, and replication, which copies the
// archive to another store. Each leaves an audit log.
//
// Archival only ever adds files of rows: those of a day that the archive lacks, found
// by comparing the rows themselves. The files of a day are numbered and created with
// put-if-absent, so of two jobs that saw the same files only one adds the next.
// That makes a rerun, a crash and a race all the same case. A summary is one file
// for each day, which a rerun replaces in one step. Neither job brings back rows that
// are erased while it runs; upload.go tells how.
package archive

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/foundation/retry"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/hive"
	"github.com/otel-lakehouse/lakehouse/internal/table/laketable"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rows"
)

// Job is an archival job.
type Job struct {
	From, To  store.Store
	Workspace string
	Analytics bool
	// Tables names the tables to archive; nil is every table of telemetry.
	Tables []string
	// First and Last are the ingest days to archive.
	First, Last vector.Day
	FileSize    int64
	// Progress, if set, is told of each day as its turn comes.
	Progress func(table string, day vector.Day)
}

// Run archives what is not archived yet. A table or day that fails stops no other.
func (j *Job) Run(ctx context.Context) (*Report, error) {
	report := newReport(archivalLogs, j.Workspace, j.From, j.To)
	refs, err := laketable.List(ctx, j.From)
	report.fail(err)
	if err == nil && len(refs) == 0 && j.Tables == nil {
		report.fail(fmt.Errorf("%s has no tables", j.From.URL("")))
	}
	hasLogs := false
	for _, ref := range refs {
		isOurOutput := ref.Format == table.Hive && (ref.Name != ref.Folder || IsSummary(ref))
		if isOurOutput || j.Tables != nil && !slices.Contains(j.Tables, ref.Name) {
			continue
		}
		hasLogs = hasLogs || ref.Name == LogsTable
		afterChange := retry.Usual(3, rowsHaveChanged)
		if err := afterChange.Do(ctx, func() error { return j.archiveTable(ctx, ref, report) }); err != nil {
			report.fail(fmt.Errorf("table %s: %w", ref.Name, err))
		}
	}
	if !hasLogs && len(refs) > 0 {
		report.warn("no summaries were built, since there is no table named " + LogsTable)
	}
	report.settleUploads(ctx, j.To)
	report.index(ctx, j.To)
	return report, report.finish(ctx, j.To, j.From)
}

// rowsHaveChanged reports whether a delete or a promote has outdated what the job knows of a table.
func rowsHaveChanged(err error) bool {
	return errors.Is(err, errErased) || errors.Is(err, table.ErrRewritten)
}

// settleUploads deals with an archive's abandoned uploads. No row depends on that, so a failure is a warning.
func (r *Report) settleUploads(ctx context.Context, root store.Store) {
	if err := settleAbandoned(ctx, root); err != nil && len(r.Errors) == 0 {
		r.warn(err.Error())
	}
}

// index brings an archive's indexes up to date. No row depends on them either.
func (r *Report) index(ctx context.Context, root store.Store) {
	folders, err := hive.Tables(ctx, root)
	for _, folder := range folders {
		err = cmp.Or(err, updateIndexes(ctx, root, folder))
	}
	if err != nil && len(r.Errors) == 0 {
		r.warn("the archive's index was not brought up to date: " + err.Error())
	}
}

// maxFailures ends a job in which nothing seems to work.
const maxFailures = 5

func (j *Job) archiveTable(ctx context.Context, ref table.Ref, report *Report) error {
	mark, err := j.erasureMark(ctx)
	if err != nil {
		return err
	}
	source, err := laketable.New(j.From, ref, 0).Snapshot(ctx, table.View{})
	if errors.Is(err, table.ErrEmpty) {
		return nil
	}
	if err != nil {
		return err
	}
	if ref.Format == table.Delta && !slices.Equal(source.Partitions, []string{rows.DateColumn}) {
		return nil // It is no table of telemetry.
	}
	for _, column := range source.Unreadable {
		report.warn(fmt.Sprintf("column %s of table %s is a variant, and is not archived", column, ref.Name))
	}
	filesOf := byIngestDay(source)
	days := slices.Collect(maps.Keys(filesOf))
	if ref.Name == LogsTable { // A summary may be missing for a day that has since left the lake.
		archived, err := hive.Days(ctx, j.To, ref.Folder)
		if err != nil {
			return err
		}
		days = append(days, archived...)
	}
	slices.Sort(days)
	var faults []error
	for _, day := range slices.Compact(days) {
		if day < j.First || day > j.Last {
			continue
		}
		if j.Progress != nil {
			j.Progress(ref.Name, day)
		}
		c := &dayCopy{Job: j, source: source, mark: mark, day: day, files: filesOf[day], report: report}
		if err := j.archiveDay(ctx, c); err != nil {
			faults = append(faults, fmt.Errorf("%s: %w", day, err))
			if ctx.Err() != nil || len(faults) == maxFailures || rowsHaveChanged(err) {
				break
			}
		}
	}
	return errors.Join(faults...)
}

func (j *Job) archiveDay(ctx context.Context, c *dayCopy) error {
	source, day := c.source, c.day
	done, err := readLedger(ctx, j.To, source, day)
	if err != nil {
		return err
	}
	present, err := hive.Files(ctx, j.To, hive.DayFolder(source.Folder, day))
	if err != nil {
		return err
	}
	if len(present) < done.Files {
		clear(done.Parts) // Someone deleted from the archive.
	}
	done.Files = len(present)
	all := c.files
	news := done.lacking(all)
	isItsOwnArchive := source.Store.URL("") == j.To.URL(hive.TableFolder(source.Folder))
	if len(news) > 0 && !isItsOwnArchive {
		c.files = news
		done.Files, err = c.run(ctx)
	}
	if err == nil && source.Name == LogsTable {
		err = j.summarise(ctx, day, c.report)
	}
	if err != nil || done.hasExactly(all) {
		return err
	}
	return done.record(ctx, j.To, all)
}

// openArchived returns the archived files of some of a table's days, all of which must be readable.
func (j *Job) openArchived(ctx context.Context, name string, days func(vector.Day) bool) (*table.Snapshot, error) {
	archived, err := laketable.New(j.To, table.Hive.Ref(name), 0).Snapshot(ctx, table.View{Dates: days})
	if err != nil {
		return nil, err
	}
	return archived, archived.FirstFault()
}
