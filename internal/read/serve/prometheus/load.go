package prometheus

import (
	"cmp"
	"context"
	"slices"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/apache/arrow-go/v18/arrow"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/scanner"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/records"
)

// load reads the points of some blocks. If they are to be remembered it reads all, and else only the needed ones.
func (s *selection) load(ctx context.Context, blocks []*block, remembers bool) error {
	for _, hasIDs := range []bool{true, false} {
		alike := slices.DeleteFunc(slices.Clone(blocks), func(b *block) bool { return b.file.hasIDs != hasIDs })
		if len(alike) == 0 {
			continue
		}
		scan, byFile := s.scanOf(alike)
		err := eachFile(ctx, s.query, scan, func() records.FileReader {
			r := blockReader{selection: s, remembers: remembers, places: map[int64]int{}}
			return func(f table.File, read scanner.ReadRows) error { return r.read(byFile[f.Key], read) }
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// scanOf also returns the blocks of each file, in order.
func (s *selection) scanOf(blocks []*block) (scanner.Scan, map[string][]*block) {
	slices.SortStableFunc(blocks, func(a, b *block) int { return cmp.Compare(a.runs[0].block, b.runs[0].block) })
	scan, byFile := scanner.Scan{Rows: roaring64.New()}, map[string][]*block{}
	columns := slices.Concat(idColumns(blocks[0].file.hasIDs), []string{timeColumn})
	var isRead [pmetric.MetricTypeSummary + 1]bool
	for _, b := range blocks {
		if byFile[b.file.Key] = append(byFile[b.file.Key], b); len(byFile[b.file.Key]) == 1 {
			scan.Files = append(scan.Files, *b.file.File)
		}
		for _, m := range b.members {
			isRead[m.instrument] = isRead[m.instrument] || len(m.picked) > 0
		}
	}
	for place, f := range scan.Files {
		for _, b := range byFile[f.Key] {
			b.addRows(scan.Rows, table.JoinRowID(place, 0))
		}
	}
	for instrument, names := range numberNames {
		for _, name := range names {
			if isRead[instrument] {
				columns = append(columns, startColumn, numberColumn(instrument, name))
			}
		}
	}
	scan.Columns = columnsNamed(s.query, columns...)
	return scan, byFile
}

// addRows adds those among which the block's runs lie. The runs are in the order of their first rows.
func (b *block) addRows(to *roaring64.Bitmap, firstID uint64) {
	start, end := b.runs[0].firstRow, b.runs[0].endRow
	for _, r := range b.runs {
		if r.firstRow > end {
			to.AddRange(firstID+uint64(start), firstID+uint64(end))
			start = r.firstRow
		}
		end = max(end, r.endRow)
	}
	to.AddRange(firstID+uint64(start), firstID+uint64(end))
}

// blockReader fills blocks from the batches of their files.
type blockReader struct {
	*selection
	remembers bool

	// These are of the block that is being filled.
	block  *block
	endRow int64
	places map[int64]int // of its runs, by id
	points blockPoints

	// These are of the batch.
	times, starts cells[int64]
	numbers       [pmetric.MetricTypeSummary + 1]*numbers
}

func (r *blockReader) read(blocks []*block, read scanner.ReadRows) error {
	f := blocks[0].file
	r.begin(blocks[0])
	err := read(func(batch arrow.RecordBatch, live []int32) error {
		ids, err := idsIn(f, batch, live)
		if err = cmp.Or(err, r.count(batch.NumRows())); err != nil || len(live) == 0 {
			return err
		}
		r.times, r.starts = cellsOf[int64](batch, timeColumn), cellsOf[int64](batch, startColumn)
		clear(r.numbers[:])
		for base := firstRowOf(batch); len(live) > 0 && err == nil; {
			if base+int64(live[0]) >= r.endRow {
				err, blocks = r.finish(), blocks[1:]
				r.begin(blocks[0])
				continue
			}
			id, count := ids[live[0]], 1
			for count < len(live) && ids[live[count]] == id && base+int64(live[count]) < r.endRow {
				count++
			}
			err, live = r.add(batch, id, live[:count]), live[count:]
		}
		return err
	})
	if err == nil && len(blocks) > 1 {
		err = damaged(f)
	}
	if err != nil {
		return err
	}
	return r.finish()
}

// count leaves the rows of an index's runs out of the limit, since they cost no more than samples do.
func (r *blockReader) count(rows int64) error {
	if r.block.file.isIndexed() {
		r.query.Pass(rows)
		return nil
	}
	return r.query.Read(rows)
}

func (r *blockReader) begin(b *block) {
	clear(r.places)
	r.block, r.endRow = b, 0
	for i, one := range b.runs {
		r.places[one.id], r.endRow = i, max(r.endRow, one.endRow)
	}
	r.points.reset(b)
}

// add takes some rows of one series id, which need not be selected.
func (r *blockReader) add(batch arrow.RecordBatch, id int64, rows []int32) error {
	place, isSelected := r.places[id]
	if !isSelected {
		return nil
	}
	p, m, to := &r.points, r.block.members[place], &r.points.runs[place]
	if int(to.count)+len(rows) > int(r.block.runs[place].points) {
		return damaged(r.block.file)
	}
	if r.numbers[m.instrument] == nil {
		r.numbers[m.instrument] = numbersOf(batch, m.instrument)
	}
	numbers, during, width := r.numbers[m.instrument], always, int32(len(m.picked))
	if !r.remembers {
		during = r.needed(m)
	}
	for _, row := range rows {
		time, values := r.times.at(row)/1000, to.values+to.count*width
		switch {
		case !during.has(time):
			continue
		case width == 0:
		case m.instrument <= pmetric.MetricTypeSum && !numbers.hasNoValue(row): // Most are, and this is quicker.
			p.numbers[values] = numbers.value.at(row)
		case m.instrument == pmetric.MetricTypeExponentialHistogram:
			h, err := numbers.histogram(row)
			if p.histograms[values] = h; err != nil {
				p.refusal = err
				continue
			}
		default:
			all := numbers.of(m.shape, row)
			for i, picked := range m.picked {
				p.numbers[int(values)+i] = all[picked]
			}
		}
		p.times[to.times+to.count], p.starts[to.starts+to.count] = time, 0
		if m.instrument != pmetric.MetricTypeGauge {
			p.starts[to.starts+to.count] = max(r.starts.at(row)/1e6, 0)
		}
		to.count++
	}
	return nil
}

func (r *blockReader) finish() error {
	b := r.block
	b.points = r.points.packed(b)
	if r.remembers {
		r.query.Remember(*b.file.File, b.topic, b.points, b.points.size)
	}
	return r.query.Hold(b.points.size)
}
