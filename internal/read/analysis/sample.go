package analysis

import (
	"context"
	"math/rand/v2"
	"slices"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/expr"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/scanner"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/records"
)

// Sample says how many of some records were looked at.
type Sample struct {
	Taken, Of int64
}

// IsWhole reports whether all of them were.
func (s Sample) IsWhole() bool { return s.Taken == s.Of }

// reservoir takes a sample in which each row is as likely as any other. The same rows give the same sample.
type reservoir struct {
	most   int
	ids    []uint64 // of table.RowID
	seen   int64
	random *rand.Rand
}

func newReservoir(most int) *reservoir {
	return &reservoir{most: most, random: rand.New(rand.NewPCG(1, 1))}
}

func (r *reservoir) add(id uint64) {
	if r.seen++; len(r.ids) < r.most {
		r.ids = append(r.ids, id)
	} else if at := r.random.Int64N(r.seen); at < int64(r.most) {
		r.ids[at] = id
	}
}

func (r *reservoir) sample() Sample { return Sample{int64(len(r.ids)), r.seen} }

func (r *reservoir) rows() *roaring64.Bitmap {
	slices.Sort(r.ids)
	return roaring64.BitmapOf(r.ids...)
}

// rowIDs returns a function that gives that of a row of a batch.
func rowIDs(batch arrow.RecordBatch) func(row int32) uint64 {
	first, _ := table.FirstRowID(batch)
	return func(row int32) uint64 { return first + uint64(row) }
}

// sampleOf returns a scan of at most so many of the rows that meet a condition. It lacks only its Columns.
// To pick them takes a scan of the condition's columns, which are mostly few and small.
func sampleOf(
	ctx context.Context, t records.Table, period table.Period, where expr.Expr, most int,
) (scanner.Scan, Sample, error) {
	picked, files := newReservoir(most), t.Readable(period)
	scan := scanner.Scan{Files: files, Columns: t.Only([]string{table.RowID.Name}), Period: period, Where: where}
	err := t.EachBatch(ctx, scan, func(batch arrow.RecordBatch, live []int32) error {
		idOf := rowIDs(batch)
		for _, row := range live {
			picked.add(idOf(row))
		}
		return nil
	})
	return scanner.Scan{Files: files, Rows: picked.rows()}, picked.sample(), err
}
