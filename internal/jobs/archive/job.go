// Package archive runs the two daily jobs: archival, which copies finished ingest
// days into a Hive archive and summarises them, and replication, which copies the
// archive to another store. Each leaves an audit log.
//
// Archival only ever adds files of rows: those of a day that the archive lacks, found
// by comparing the rows themselves. The files of a day are numbered and created with
// put-if-absent, so of two jobs that saw the same files only one adds the next.
// That makes a rerun, a crash and a race all the same case. A summary is one file
// for each day, which a rerun replaces in one step.
package archive

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	lake "github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/hive"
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
	report := newReport("archival", j.Workspace, j.From, j.To)
	refs, err := lake.List(ctx, j.From)
	report.fail(err)
	if err == nil && len(refs) == 0 && j.Tables == nil {
		report.fail(fmt.Errorf("%s has no tables", j.From.URL("")))
	}
	hasLogs := false
	for _, ref := range refs {
		copied := ref.Name != ref.Folder || ref.Format == lake.Hive && slices.Contains(SummaryTables, ref.Folder)
		if !copied && (j.Tables == nil || slices.Contains(j.Tables, ref.Name)) {
			hasLogs = hasLogs || ref.Name == logsTable
			if err := j.table(ctx, ref, report); err != nil {
				report.fail(fmt.Errorf("table %s: %w", ref.Name, err))
			}
		}
	}
	if !hasLogs && len(refs) > 0 {
		report.warn("no summaries were built, since there is no table named " + logsTable)
	}
	return report, report.finish(ctx, j.To, j.From)
}

func (j *Job) table(ctx context.Context, ref lake.Ref, report *Report) error {
	source, err := lake.Open(ctx, j.From, ref, time.Time{})
	if errors.Is(err, lake.ErrEmpty) {
		return nil
	}
	if err != nil || ref.Format == lake.Delta && !slices.Equal(source.Partitions, []string{rows.DateColumn}) {
		return err
	}
	days := byIngestDay(source, source.Files)
	if ref.Name == logsTable {
		// A summary may be missing for a day that has since left the lake.
		archived, err := hive.Days(ctx, j.To, ref.Folder)
		if err != nil {
			return err
		}
		for _, day := range archived {
			if _, ok := days[day]; !ok {
				days[day] = nil
			}
		}
	}
	var faults []error
	for _, day := range slices.Sorted(maps.Keys(days)) {
		if day < j.First || day > j.Last {
			continue
		}
		if j.Progress != nil {
			j.Progress(ref.Name, day)
		}
		if err := j.day(ctx, source, day, days[day], report); err != nil {
			if faults = append(faults, fmt.Errorf("%s: %w", day, err)); ctx.Err() != nil || len(faults) == 5 {
				break
			}
		}
	}
	return errors.Join(faults...)
}

func (j *Job) day(ctx context.Context, source *lake.Table, day vector.Day, files []lake.File, report *Report) error {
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
	news := done.lacking(files)
	inPlace := source.Format == lake.Hive && j.From.URL("") == j.To.URL("")
	if done.Files = len(present); len(news) > 0 && !inPlace {
		if done.Files, err = j.copyDay(ctx, source, day, news, report); err != nil {
			return err
		}
	}
	if source.Name == logsTable {
		if err := j.summarise(ctx, day, report); err != nil {
			return err
		}
	}
	if len(news) == 0 {
		return nil
	}
	return done.record(ctx, j.To, news)
}
