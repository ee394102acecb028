package archive

import (
	"cmp"
	"context"
	"errors"
	"io"
	"iter"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/zeebo/xxh3"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/foundation/retry"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/hive"
	"github.com/otel-lakehouse/lakehouse/internal/table/hivetable"
	"github.com/otel-lakehouse/lakehouse/internal/table/rewriter"
	"github.com/otel-lakehouse/lakehouse/internal/table/scanner"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/attribute"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rows"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/seriesid"
)

// shardRows is how many archived rows' fingerprints are held at a time.
const shardRows = 2_500_000

var (
	errEnough = errors.New("no more rows are wanted")
	// errSendAgain means that the store asked for a file's bytes a second time. Its rows are
	// gone by then, so the copy starts again from what the archive holds.
	errSendAgain = errors.New("the store did not answer while a file was being sent to the archive")
)

// dayCopy adds those rows of one ingest day that the archive lacks.
type dayCopy struct {
	*Job
	source *table.Snapshot
	mark   int64 // the erasureMark from before the source was opened
	day    vector.Day
	files  []table.File // of the source, that may have such rows
	report *Report

	columns  *arrow.Schema
	archived *table.Snapshot
}

// run returns how many files the archive's day has afterwards.
func (c *dayCopy) run(ctx context.Context) (count int, err error) {
	c.columns = table.Without(c.source.Schema, hive.OrgColumn, hive.DateColumn)
	// Another job may be at it, or our own file may yet land. The next attempt sees how far it got.
	retryable := func(err error) bool { return errors.Is(err, store.ErrExists) || errors.Is(err, errSendAgain) }
	err = retry.Usual(10, retryable).Do(ctx, func() error {
		count, err = c.attempt(ctx)
		return err
	})
	if errors.Is(err, store.ErrNotFound) && errors.Is(c.checkNotErased(ctx, c.mark), errErased) {
		return 0, errErased // Its purge has deleted the source's file.
	}
	return count, err
}

type chosenRows struct {
	batch arrow.RecordBatch
	rows  []int32
}

func (c *dayCopy) attempt(ctx context.Context) (count int, _ error) {
	count, index, err := c.lookAtArchive(ctx)
	if err != nil {
		return 0, err
	}
	// The scan hands out rows, and an upload asks for them, so the scan is turned into an iterator.
	var scanErr error
	next, stop := iter.Pull(func(yield func(chosenRows) bool) {
		scanErr = c.scanMissing(ctx, func(batch arrow.RecordBatch, chosen []int32) error {
			if len(chosen) > 0 && !yield(chosenRows{batch, chosen}) {
				return errEnough
			}
			return nil
		})
	})
	defer stop()
	file := upload{to: c.To, checkSource: func() error { return c.checkNotErased(ctx, c.mark) }}
	if file.standIn, err = emptyFile(c.columns); err != nil {
		return 0, err
	}
	chosen, more := next()
	for more {
		var w *rewriter.SortedWriter
		file.key = c.fileKey(index)
		err := file.send(ctx, func(to io.Writer) (err error) {
			if w != nil {
				return errSendAgain
			}
			w, err = rewriter.NewSortedWriter(to, c.columns, table.Style{PlainStrings: c.source.PlainStrings})
			for err == nil && more && (w.Size() < c.FileSize || w.Stats().Rows == 0) {
				err = w.Add(chosen.batch, chosen.rows)
				chosen, more = next()
			}
			if err := cmp.Or(err, scanErr); err != nil {
				return err
			}
			if err := w.Flush(); err != nil {
				return err
			}
			return w.Close(hivetable.FooterNotes(c.columns, w.Stats()))
		})
		if err != nil {
			return 0, err
		}
		c.report.add(c.source.Folder, c.day.String(), w.Stats().Rows, w.Size())
		index++
		count++
	}
	return count, scanErr
}

func (c *dayCopy) fileKey(index int) string {
	return hive.FileKey(c.source.Folder, c.day, c.day.Start(), index)
}

// lookAtArchive finds the files to compare with, and returns how many the day has and its next number.
func (c *dayCopy) lookAtArchive(ctx context.Context) (count, next int, _ error) {
	before, err := hive.Files(ctx, c.To, hive.DayFolder(c.source.Folder, c.day))
	if err != nil {
		return 0, 0, err
	}
	// A file that lost its ingest day, in a schema with no ingest time, may hold rows of any day.
	anyDay := !c.columns.HasField(rows.IngestTimeColumn) &&
		slices.ContainsFunc(c.files, func(f table.File) bool { return f.IngestDay == table.NoDay })
	c.archived, err = c.openArchived(ctx, c.source.Folder, func(day vector.Day) bool { return anyDay || day == c.day })
	if err != nil || len(before) == 0 {
		return 0, 0, err
	}
	// The number comes from the earlier listing, so if the day has grown since, it is taken.
	for _, f := range before {
		if f.Key == c.fileKey(f.Index) {
			next = max(next, f.Index+1)
		}
	}
	// A job that died may have left its last file visible but not durable.
	return len(before), next, c.To.Sync(before[0].Key)
}

// scanMissing visits the day's rows less the archived ones. Identical rows count one by one.
// To bound the memory, the rows are compared in shards, by their fingerprints.
func (c *dayCopy) scanMissing(ctx context.Context, visit table.Visit) error {
	total, _ := table.RowsOf(c.archived.Files)
	if total == 0 {
		return c.scanDay(ctx, visit)
	}
	shards := uint64(total/shardRows + 1)
	var prints fingerprints
	for shard := range shards {
		have := map[xxh3.Uint128]int32{}
		countArchived := func(batch arrow.RecordBatch, live []int32) error {
			fingerprint := prints.of(batch)
			for _, row := range live {
				if sum := fingerprint(row); sum.Hi%shards == shard {
					have[sum]++
				}
			}
			return nil
		}
		for _, read := range c.scanFilled(ctx, c.archived, c.archived.Files, attribute.Fill(c.columns)) {
			if err := read(countArchived); err != nil {
				return err
			}
		}
		err := c.scanDay(ctx, func(batch arrow.RecordBatch, live []int32) error {
			fingerprint := prints.of(batch)
			return visit(batch, slices.DeleteFunc(live, func(row int32) bool {
				sum := fingerprint(row)
				archived := have[sum] > 0
				if archived {
					have[sum]--
				}
				return archived || sum.Hi%shards != shard
			}))
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// scanFilled reads the source or the archive. The promoted columns must be filled in both:
// one may have been filled and the other not, and their rows would then seem to differ.
func (c *dayCopy) scanFilled(
	ctx context.Context, from *table.Snapshot, files []table.File, fill table.Edit,
) iter.Seq2[table.File, scanner.ReadRows] {
	return func(yield func(table.File, scanner.ReadRows) bool) {
		for f, read := range scanner.EachFile(ctx, from, scanner.Scan{Files: files, Columns: c.columns}) {
			if !yield(f, func(visit table.Visit) error { return read(fill.Before(f, visit)) }) {
				return
			}
		}
	}
}

// scanDay visits the source's rows that were ingested on the day.
// Each point has its true series id, since an archive is sorted by those and its readers trust them.
func (c *dayCopy) scanDay(ctx context.Context, visit table.Visit) error {
	fill := attribute.Fill(c.columns).And(seriesid.FillMissing(c.source))
	for f, read := range c.scanFilled(ctx, c.source, c.files, fill) {
		err := read(func(batch arrow.RecordBatch, live []int32) error {
			ingested := vector.Named(batch, rows.IngestTimeColumn)
			if f.IngestDay != table.NoDay || ingested == nil {
				return visit(batch, live)
			}
			return visit(batch, slices.DeleteFunc(live, func(row int32) bool {
				micros, isSet := vector.Int(ingested, int(row))
				if !isSet {
					micros = f.Newest.UnixMicro()
				}
				return vector.DayOf(time.UnixMicro(micros)) != c.day
			}))
		})
		if err != nil {
			return err
		}
	}
	return nil
}
