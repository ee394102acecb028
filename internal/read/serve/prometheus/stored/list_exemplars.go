package stored

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/prometheus/prometheus/model/exemplar"
	"github.com/prometheus/prometheus/model/labels"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/expr"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/read/serve/prometheus/samples"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/scanner"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/restore"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rows"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/seriesid"
)

const exemplarsColumn = "otel_exemplars"

// Exemplars rebuilds and translates the points of the selected series that have any.
func (l *List) Exemplars(ctx context.Context) (map[labels.Labels][]exemplar.Exemplar, error) {
	scan, selected, err := l.scanOfExemplars(ctx)
	if err != nil {
		return nil, err
	}
	found, size := map[labels.Labels][]exemplar.Exemplar{}, 0
	add := func(made sample) {
		const exemplarSize = 256
		for _, e := range made.Exemplars {
			if l.during.Has(e.Ts) && l.fits(made.labels) {
				found[made.labels], size = append(found[made.labels], e), size+exemplarSize
			}
		}
	}
	rebuilder := restore.NewRebuilder()
	from := l.query.Table.Snapshot
	return found, scanner.EachBatch(ctx, from, scan, func(batch arrow.RecordBatch, live []int32) error {
		l.query.Pass(batch.NumRows()) // Few have exemplars, and nothing else is decoded of the others.
		rebuilder.Use(batch)
		ids := cellsOf[int64](batch, rows.SeriesColumn)
		for _, row := range live {
			if id := ids.at(row); selected != nil && !selected[id] {
				continue
			}
			if err := rebuilder.Add(int(row)); err != nil {
				return fmt.Errorf("a point of table %s cannot be rebuilt: %w", l.query.Table.Name, err)
			}
			size = 0
			l.refuse(l.translate(ctx, rebuilder.Take()[0], add))
			if err := cmp.Or(ctx.Err(), l.query.Hold(size)); err != nil {
				return err
			}
		}
		return nil
	})
}

// scanOfExemplars also returns the selected ids, or nil if not all of the files have ids.
func (l *List) scanOfExemplars(ctx context.Context) (scan scanner.Scan, selected map[int64]bool, _ error) {
	during := l.during.Widened(0, samples.Lookback.Milliseconds()) // An exemplar comes with the next point.
	files, err := l.files(during)
	if err != nil {
		return scan, nil, err
	}
	columns := slices.Concat(seriesid.Columns, []string{rows.SeriesColumn, "otel_time_unix_nano"})
	for instrument, names := range numberNames {
		for _, name := range names {
			columns = append(columns, numberColumn(instrument, name))
		}
	}
	scan = scanner.Scan{
		Columns: table.Only(l.query.Table.Schema, columns...), Rows: roaring64.New(), Where: hasExemplars,
		Cache:  l.query.Table.Cache,
		Period: table.Period{Since: time.UnixMilli(during.First), Until: time.UnixMilli(during.Last + 1)},
	}
	selected, haveIDs := map[int64]bool{}, true
	ofFile := func(f file, runs []run, _ func(int) *shape) error {
		firstID := table.JoinRowID(len(scan.Files), 0)
		scan.Files, haveIDs = append(scan.Files, *f.File), haveIDs && f.hasIDs
		for _, r := range runs {
			if selected[r.id] = true; r.Overlaps(during) {
				scan.Rows.AddRange(firstID+uint64(r.firstRow), firstID+uint64(r.endRow))
			}
		}
		return nil
	}
	err = l.eachRuns(ctx, l.query, files, l.selector, runVisitor{ofFile: ofFile})
	if !haveIDs {
		selected = nil
	}
	return scan, selected, err
}

var hasExemplars = expr.Rows([]string{exemplarsColumn}, func(batch arrow.RecordBatch) expr.RowTest {
	lists, _ := vector.Named(batch, exemplarsColumn).(*array.List)
	return func(row int) bool {
		start, end := lists.ValueOffsets(row)
		return end > start
	}
})
