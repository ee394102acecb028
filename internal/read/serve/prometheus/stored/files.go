package stored

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"golang.org/x/sync/errgroup"

	"github.com/otel-lakehouse/lakehouse/internal/read/serve/api"
	"github.com/otel-lakehouse/lakehouse/internal/read/serve/prometheus/samples"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/scanner"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/records"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rows"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/seriesid"
)

// file is one of the table's, with the times of its points.
type file struct {
	*table.File
	fileFacts
	// listing is what is read to list its series: its index if it has one, and else itself. See findIndexes.
	listing *table.File
}

func (f file) isIndexed() bool { return f.listing.Offset > 0 }

// filesDuring returns those that may have points of an interval, in the order of their first.
func filesDuring(q *api.Query, during samples.Interval) ([]file, error) {
	during = during.Widened(0, 0)
	err := q.CheckReadable(table.Period{Since: time.UnixMilli(during.First), Until: time.UnixMilli(during.Last + 1)})
	return filesAmong(q, q.Table.Files, during), err
}

func filesAmong(q *api.Query, all []table.File, during samples.Interval) (files []file) {
	for i, f := range all {
		if f.Fault != nil {
			continue
		}
		if known := factsOf(q, f); known.Overlaps(during) {
			files = append(files, file{File: &all[i], fileFacts: known})
		}
	}
	slices.SortStableFunc(files, func(a, b file) int { return cmp.Compare(a.First, b.First) })
	return files
}

type fileFacts struct {
	samples.Interval
	hasIDs bool
}

// factsOf remembers them, since to parse the statistics of all files takes longer than a small query.
func factsOf(q *api.Query, f table.File) fileFacts {
	const topic = "times of points"
	facts, isKnown := api.Recall[fileFacts](q, f, topic)
	if !isKnown {
		first, last := q.Table.TimesOf(f)
		facts = fileFacts{samples.Between(first.UnixMilli(), last.UnixMilli()), seriesid.AreIn(q.Table.Snapshot, f)}
		q.Remember(f, topic, facts, 0)
	}
	return facts
}

func findIndexes(ctx context.Context, q *api.Query, files []file) error {
	const topic, footersAtOnce = "index of series", 16
	var opening errgroup.Group
	opening.SetLimit(footersAtOnce)
	for i := range files {
		f := &files[i]
		if f.listing, _ = api.Recall[*table.File](q, *f.File, topic); f.listing != nil {
			continue
		}
		opening.Go(func() error {
			listing, err := scanner.SeriesIndex(ctx, q.Table.Snapshot, *f.File)
			if f.listing = &listing; err == nil {
				q.Remember(*f.File, topic, f.listing, len(listing.StatsJSON))
			}
			return err
		})
	}
	return opening.Wait()
}

func listingsOf(files []file) (listings []table.File) {
	for _, f := range files {
		listings = append(listings, *f.listing)
	}
	return listings
}

// eachFile scans files on all cores. Only what a reader tells the budget counts against its limit of rows.
func eachFile(ctx context.Context, q *api.Query, scan scanner.Scan, newReader func() records.FileReader) error {
	from := q.Table
	from.Budget, scan.Borrows = nil, true
	return from.OnEachCore(ctx, scan, newReader)
}

// columnsNamed returns those that the table or an index of series has, and table.RowID.
func columnsNamed(q *api.Query, names ...string) *arrow.Schema {
	return arrow.NewSchema(append(table.Only(table.RunColumns(q.Table.Schema), names...).Fields(), table.RowID), nil)
}

// firstRowOf returns the number that a batch's first row has in its file.
func firstRowOf(batch arrow.RecordBatch) int64 {
	row, _ := table.FirstRow(batch)
	return row
}

func idColumns(hasIDs bool) []string {
	if hasIDs {
		return []string{rows.SeriesColumn}
	}
	return seriesid.Columns
}

// finders are kept from one scan to the next, since files have much the same series.
var finders = sync.Pool{New: func() any { return seriesid.NewFinder() }}

// idsIn returns the series ids of some rows: those that the file stores, or else those that it would.
func idsIn(f file, batch arrow.RecordBatch, live []int32) ([]int64, error) {
	if f.hasIDs {
		return cellsOf[int64](batch, rows.SeriesColumn).values, nil
	}
	finder := finders.Get().(*seriesid.Finder)
	defer finders.Put(finder)
	found, err := finder.IDs(batch, live)
	if err != nil {
		return nil, fmt.Errorf("a point of file %s cannot be rebuilt: %w", f.Key, err)
	}
	return found.Int64Values(), nil
}

// VersionsDuring returns the files that may have points of an interval, with the times of their points.
func VersionsDuring(q *api.Query, during samples.Interval) (map[table.FileVersion]samples.Interval, error) {
	files, err := filesDuring(q, during)
	versions := make(map[table.FileVersion]samples.Interval, len(files))
	for _, f := range files {
		versions[f.Version()] = f.Interval
	}
	return versions, err
}
