package stored

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/expr"
	"github.com/otel-lakehouse/lakehouse/internal/read/serve/api"
	"github.com/otel-lakehouse/lakehouse/internal/read/serve/prometheus/samples"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/scanner"
)

// run is the points of one series id in one block of a file.
//
// A block is what is read and kept at once. In a file with an index it is a row group, and a run's rows follow each
// other. In any other it is so many rows, among which those of a run may lie anywhere.
type run struct {
	id int64
	samples.Interval
	firstRow, endRow int64
	points           int32
	block            int32
	timesSum         uint32 // see table.RunTimesSum
}

const (
	runSize = 56
	// unindexedBlockRows holds all that is fresh in a file, and bounds the memory for reading a larger one.
	unindexedBlockRows = 1 << 20
)

const timeColumn = "otel_timestamp"

var runColumns = []string{
	nameColumn, instrumentColumn, timeColumn,
	table.RunGroup, table.RunFirstRow, table.RunRows, table.RunLastTime, table.RunTimesSum,
}

// runLister finds the runs of some metrics, in one file after another.
type runLister struct {
	query      *api.Query
	names      []string
	isRuledOut func(id int64) bool
	held       holding

	runs []run
	// examples has the number of a row for each run, in what was read.
	examples []int64
	// inBlock has the place of each run of the last block, if there is no index.
	inBlock map[int64]int
}

func (l *runLister) list(f file, read scanner.ReadRows) error {
	l.runs, l.examples, l.inBlock = l.runs[:0], l.examples[:0], map[int64]int{}
	wanted := expr.And(expr.In(nameColumn, l.names...), expr.NotNull(instrumentColumn))
	return read(func(batch arrow.RecordBatch, live []int32) error {
		live = expr.Select(wanted, batch, live)
		ids, err := idsIn(f, batch, live)
		if err != nil || len(live) == 0 {
			return err
		}
		live = slices.DeleteFunc(live, func(row int32) bool { return l.isRuledOut(ids[row]) })
		before := len(l.runs)
		if f.isIndexed() {
			err = l.addIndexed(f, batch, live, ids)
		} else {
			l.query.Pass(batch.NumRows())
			l.addPoints(batch, live, ids)
		}
		return cmp.Or(err, l.held.add((len(l.runs)-before)*(runSize+16)))
	})
}

func (l *runLister) addIndexed(f file, batch arrow.RecordBatch, live []int32, ids []int64) error {
	firsts, lasts := cellsOf[int64](batch, timeColumn), cellsOf[int64](batch, table.RunLastTime)
	starts, counts := cellsOf[int64](batch, table.RunFirstRow), cellsOf[int64](batch, table.RunRows)
	groups, sums := cellsOf[int64](batch, table.RunGroup), cellsOf[int64](batch, table.RunTimesSum)
	base := firstRowOf(batch)
	rows, _ := f.Rows()
	var before run
	if len(l.runs) > 0 {
		before = l.runs[len(l.runs)-1]
	}
	for _, row := range live {
		r := run{
			id: ids[row], Interval: samples.Between(firsts.at(row)/1000, lasts.at(row)/1000),
			firstRow: starts.at(row), points: int32(counts.at(row)), block: int32(groups.at(row)),
			timesSum: uint32(sums.at(row)),
		}
		r.endRow = r.firstRow + int64(r.points)
		if r.firstRow < before.endRow || r.block < before.block || r.points <= 0 || r.firstRow > rows-int64(r.points) {
			return damaged(f)
		}
		l.runs, l.examples, before = append(l.runs, r), append(l.examples, base+int64(row)), r
	}
	return nil
}

func damaged(f file) error {
	return fmt.Errorf("file %s is damaged: its rows are not those that its index of series gives", f.Key)
}

func (l *runLister) addPoints(batch arrow.RecordBatch, live []int32, ids []int64) {
	times, base := cellsOf[int64](batch, timeColumn), firstRowOf(batch)
	for _, row := range live {
		number, time := base+int64(row), times.at(row)/1000
		block := int32(number / unindexedBlockRows)
		if len(l.runs) > 0 && l.runs[len(l.runs)-1].block != block {
			clear(l.inBlock)
		}
		place, exists := l.inBlock[ids[row]]
		if !exists {
			place, l.inBlock[ids[row]] = len(l.runs), len(l.runs)
			begun := run{id: ids[row], Interval: samples.Between(time, time), firstRow: number, block: block}
			l.runs = append(l.runs, begun)
			l.examples = append(l.examples, number)
		}
		r := &l.runs[place]
		r.First, r.Last, r.endRow, r.points = min(r.First, time), max(r.Last, time), number+1, r.points+1
		r.timesSum += table.TimeHash(times.at(row))
	}
}
