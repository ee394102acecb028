package stored

import (
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otel-lakehouse/lakehouse/internal/read/serve/prometheus/samples"
	"github.com/otel-lakehouse/lakehouse/internal/table/scanner"
)

// blockReader fills some blocks of one file from the batches of their rows.
type blockReader struct {
	*selection
	remembers bool
	blocks    []*block // those that are not finished

	// These are of the first block.
	points *blockPoints
	// nextRun and rowsLeft say where the next row belongs, if the file has an index.
	nextRun, rowsLeft int
	// Otherwise these do: where the block ends, and the place of each id's run.
	endRow int64
	places map[int64]int

	// These are of the batch.
	batch         arrow.RecordBatch
	times, starts cells[int64]
	numbers       [pmetric.MetricTypeSummary + 1]*numbers
}

var unpackedPoints = sync.Pool{New: func() any { return &blockPoints{} }}

func (r *blockReader) read(read scanner.ReadRows) error {
	f := r.blocks[0].file
	r.points = unpackedPoints.Get().(*blockPoints)
	defer unpackedPoints.Put(r.points)
	r.begin()
	err := read(func(batch arrow.RecordBatch, live []int32) error {
		r.batch, r.times, r.starts = batch, cellsOf[int64](batch, timeColumn), cellsOf[int64](batch, startColumn)
		clear(r.numbers[:])
		if f.isIndexed() { // Its rows cost no more than samples do, so the limit does not apply.
			r.query.Pass(batch.NumRows())
			return r.addByPlace(live)
		}
		if err := r.query.Read(batch.NumRows()); err != nil {
			return err
		}
		return r.addByID(live)
	})
	if err != nil {
		return err
	}
	if len(r.blocks) > 1 {
		return damaged(f)
	}
	return r.finish()
}

func (r *blockReader) begin() {
	b := r.blocks[0]
	r.points.reset(b)
	if r.nextRun, r.rowsLeft = 0, 0; b.file.isIndexed() {
		return
	}
	r.places, r.endRow = make(map[int64]int, len(b.runs)), 0
	for i, one := range b.runs {
		r.places[one.id], r.endRow = i, max(r.endRow, one.endRow)
	}
}

func (r *blockReader) finish() error {
	b := r.blocks[0]
	b.points = r.points.packed(b)
	if r.remembers {
		r.query.Remember(*b.file.File, b.topic, b.points, b.points.size)
		return nil
	}
	b.held = b.points.size
	return r.query.Hold(b.held)
}

// next goes on to the next block. The scan gives no row after the last.
func (r *blockReader) next() error {
	err := r.finish()
	r.blocks = r.blocks[1:]
	r.begin()
	return err
}

// addByPlace takes rows that are all of the runs, in their order.
func (r *blockReader) addByPlace(live []int32) (err error) {
	for len(live) > 0 && err == nil {
		runs := r.blocks[0].runs
		switch count := min(r.rowsLeft, len(live)); {
		case count > 0:
			err, live, r.rowsLeft = r.add(r.nextRun-1, live[:count]), live[count:], r.rowsLeft-count
		case r.nextRun < len(runs):
			r.nextRun, r.rowsLeft = r.nextRun+1, int(runs[r.nextRun].points)
		default:
			err = r.next()
		}
	}
	return err
}

// addByID takes rows of any series.
func (r *blockReader) addByID(live []int32) error {
	ids, err := idsIn(r.blocks[0].file, r.batch, live)
	if ids == nil { // The batch has only logs or spans.
		return err
	}
	for base := firstRowOf(r.batch); len(live) > 0 && err == nil; {
		if base+int64(live[0]) >= r.endRow {
			err = r.next()
			continue
		}
		id, count := ids[live[0]], 1
		for count < len(live) && ids[live[count]] == id && base+int64(live[count]) < r.endRow {
			count++
		}
		if place, isSelected := r.places[id]; isSelected {
			err = r.add(place, live[:count])
		}
		live = live[count:]
	}
	return err
}

// add takes some rows of one of the block's runs.
func (r *blockReader) add(place int, rows []int32) error {
	b := r.blocks[0]
	p, m, to := r.points, b.members[place], &r.points.runs[place]
	if int(to.count)+len(rows) > int(b.runs[place].points) {
		return damaged(b.file)
	}
	if r.numbers[m.instrument] == nil {
		r.numbers[m.instrument] = numbersOf(r.batch, m.instrument)
	}
	numbers, during, width := r.numbers[m.instrument], samples.Always, int32(len(m.picked))
	if !r.remembers {
		during = r.needed(m)
	}
	if b.file.isIndexed() { // Then they are in order of time.
		rows = samples.Within(rows, during, func(row int32) int64 { return r.times.at(row) / 1000 })
	}
	for _, row := range rows {
		time, values := r.times.at(row)/1000, to.values+to.count*width
		switch {
		case !during.Has(time):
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
