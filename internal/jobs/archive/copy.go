package archive

import (
	"context"
	"errors"
	"io"
	"iter"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/zeebo/xxh3"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	lake "github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/delta"
	"github.com/otel-lakehouse/lakehouse/internal/table/hive"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rows"
)

// shardRows is how many archived rows' fingerprints are held at a time.
const shardRows = 2_500_000

var (
	errEnough = errors.New("no more rows are wanted")
	// errSendAgain means that the store asked for a file's bytes a second time. Its rows are
	// gone by then, so the copy starts again from what the archive holds.
	errSendAgain = errors.New("the store did not answer while a file was being sent to the archive")
)

// copyDay adds the rows of the files that the archive lacks, and returns how many files the day has.
func (j *Job) copyDay(ctx context.Context, source *lake.Table, day vector.Day, files []lake.File, report *Report) (count int, err error) {
	for attempt := range 10 {
		c := dayCopy{Job: j, source: source, day: day, files: files, columns: lake.Without(source.Schema, []string{hive.OrgColumn, hive.DateColumn})}
		count, err = c.run(ctx, report)
		if !errors.Is(err, store.ErrExists) && !errors.Is(err, errSendAgain) {
			break
		}
		select { // Another job may be at it, or our own file may yet land. See how far it gets.
		case <-time.After(lake.Backoff(ctx, attempt)):
		case <-ctx.Done():
		}
	}
	return count, err
}

type dayCopy struct {
	*Job
	source   *lake.Table
	day      vector.Day
	files    []lake.File
	columns  *arrow.Schema
	archived *lake.Table
}

type chosenRows struct {
	batch arrow.RecordBatch
	rows  []int32
}

func (c *dayCopy) run(ctx context.Context, report *Report) (count int, err error) {
	count, index, err := c.openArchived(ctx)
	if err != nil {
		return 0, err
	}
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
	for chosen, more := next(); more; index, count = index+1, count+1 {
		var w *lake.SortedWriter
		key := hive.FileKey(c.source.Folder, c.day, c.day.Start(), index)
		err := c.To.Create(ctx, key, func(to io.Writer) (err error) {
			if w != nil {
				return errSendAgain
			}
			if w, err = lake.NewSortedWriter(to, c.columns); err != nil {
				return err
			}
			for more && (w.Size() < c.FileSize || w.Stats().Rows == 0) {
				if err := w.Add(chosen.batch, chosen.rows); err != nil {
					return err
				}
				chosen, more = next()
			}
			if err := errors.Join(scanErr, w.Flush()); err != nil {
				return err
			}
			return w.Close(map[string]string{lake.StatsNote: delta.EncodeStats(w.Stats())})
		})
		if err != nil {
			return 0, err
		}
		report.add(c.source.Folder, c.day.String(), w.Stats().Rows, w.Size())
	}
	return count, scanErr
}

// openArchived finds the files to compare with, and returns how many the day has and its next number.
func (c *dayCopy) openArchived(ctx context.Context) (count, next int, err error) {
	name := c.source.Folder
	folder := hive.DayFolder(name, c.day)
	before, err := hive.Files(ctx, c.To, folder)
	if err != nil {
		return 0, 0, err
	}
	// A file that lost its tag, in a schema with no ingest time, may hold rows of any day.
	compared := folder
	if !c.columns.HasField(rows.IngestTimeColumn) && slices.ContainsFunc(c.files, func(f lake.File) bool { _, told := dayOf(f); return !told }) {
		compared = hive.TableFolder(name)
	}
	if c.archived, err = lake.OpenArchive(ctx, c.To, lake.Ref{Folder: name, Format: lake.Hive}, compared, time.Time{}); err != nil {
		return 0, 0, err
	}
	// The number comes from the earlier listing, so if the day has grown since, it is taken.
	for _, f := range before {
		if f.Key == hive.FileKey(name, c.day, c.day.Start(), f.Index) {
			next = max(next, f.Index+1)
		}
	}
	// A job that died may have left its last file visible but not durable.
	if len(before) > 0 {
		err = c.To.Sync(before[0].Key)
	}
	return len(before), next, errors.Join(err, c.archived.FirstFault())
}

// scanMissing visits the day's rows less the archived ones. Identical rows count one by one.
func (c *dayCopy) scanMissing(ctx context.Context, visit lake.Visit) error {
	var total int64
	for _, f := range c.archived.Files {
		n, _ := f.Rows()
		total += n
	}
	shards := uint64(total/shardRows + 1)
	var prints fingerprints
	for shard := range shards {
		have := map[xxh3.Uint128]int32{}
		for _, read := range c.archived.ScanFiles(ctx, c.archived.Files, c.columns, nil) {
			err := read(func(batch arrow.RecordBatch, live []int32) error {
				fingerprint := prints.of(batch)
				for _, row := range live {
					if sum := fingerprint(row); sum.Hi%shards == shard {
						have[sum]++
					}
				}
				return nil
			})
			if err != nil {
				return err
			}
		}
		err := c.scanDay(ctx, func(batch arrow.RecordBatch, live []int32) error {
			if total == 0 {
				return visit(batch, live)
			}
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

func (c *dayCopy) scanDay(ctx context.Context, visit lake.Visit) error {
	for f, read := range c.source.ScanFiles(ctx, c.files, c.columns, nil) {
		_, told := dayOf(f)
		err := read(func(batch arrow.RecordBatch, live []int32) error {
			if ingested := vector.Named(batch, rows.IngestTimeColumn); !told && ingested != nil {
				live = slices.DeleteFunc(live, func(row int32) bool {
					micros, ok := vector.Int(ingested, int(row))
					if !ok {
						micros = f.Newest() * 1000
					}
					return vector.DayOf(time.UnixMicro(micros)) != c.day
				})
			}
			return visit(batch, live)
		})
		if err != nil {
			return err
		}
	}
	return nil
}
