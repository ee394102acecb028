package rewriter

import (
	"cmp"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/datafile"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/role"
)

const (
	// An index with shorter runs, or of fewer rows, saves less time than it takes room.
	leastMeanRun, leastIndexedRows = 8, 16 << 10
	// mostIndexBytes bounds the memory of a merge.
	mostIndexBytes = 64 << 20
	// A row group of the index has at most so many runs, and about so many bytes.
	indexGroupRuns, indexGroupBytes = 16 << 10, 8 << 20
)

// seriesIndex makes a file's index of series while its row groups are written.
type seriesIndex struct {
	idColumn, timeColumn string

	firstRows *vector.Builder // of the runs that are not yet in the index
	places    *vector.Builder // their other columns
	writer    *datafile.Writer
	written   datafile.Buffer

	groups, rows, runs int64
	lacksIDs           bool
}

func newSeriesIndex(schema *arrow.Schema) (_ *seriesIndex, err error) {
	columns := table.RunColumns(schema)
	x := &seriesIndex{
		idColumn: role.Columns(schema, role.Series)[0], timeColumn: role.Columns(schema, role.EventTime)[0],
		firstRows: vector.NewBuilder(schema),
		places:    vector.NewBuilder(arrow.NewSchema(columns.Fields()[schema.NumFields():], nil)),
	}
	x.writer, err = datafile.NewWriter(&x.written, columns, datafile.Options{
		Thorough: true, Unbounded: role.Unbounded(schema),
	})
	return x, err
}

// add takes the rows of the file's next row group.
func (x *seriesIndex) add(batch arrow.RecordBatch, group []int32) error {
	idCells, timeCells := vector.Named(batch, x.idColumn), vector.Named(batch, x.timeColumn)
	x.lacksIDs = x.lacksIDs || idCells.NullN() > 0 || timeCells.NullN() > 0
	if x.lacksIDs || x.writer.Size() > mostIndexBytes {
		return nil
	}
	ids, times := arrow.GetValues[int64](idCells.Data(), 1), arrow.GetValues[int64](timeCells.Data(), 1)
	var firsts []int32
	for start, end := 0, 1; end <= len(group); end++ {
		if end < len(group) && ids[group[end]] == ids[group[start]] {
			continue
		}
		var sum uint32
		for _, row := range group[start:end] {
			sum += table.TimeHash(times[row])
		}
		firstRow, rows, lastTime := x.rows+int64(start), int64(end-start), times[group[end-1]]
		for i, value := range []int64{x.groups, firstRow, rows, lastTime, int64(sum)} {
			x.places.Column(i).SetLong(value)
		}
		x.places.EndRow()
		firsts, start = append(firsts, group[start]), end
	}
	x.firstRows.AppendRows(batch, firsts)
	x.groups, x.rows, x.runs = x.groups+1, x.rows+int64(len(group)), x.runs+int64(len(firsts))
	if x.firstRows.Rows() < indexGroupRuns && x.firstRows.Size() < indexGroupBytes {
		return nil
	}
	return x.flush()
}

func (x *seriesIndex) flush() error {
	if x.firstRows.Rows() == 0 {
		return nil
	}
	defer x.firstRows.Reset()
	defer x.places.Reset()
	first, places := x.firstRows.Batch(), x.places.Batch()
	schema := arrow.NewSchema(append(first.Schema().Fields(), places.Schema().Fields()...), nil)
	return x.writer.Write(array.NewRecordBatch(schema, append(first.Columns(), places.Columns()...), -1), nil)
}

// giveTo hands the index to its file, if that is worth while.
func (x *seriesIndex) giveTo(file *datafile.Writer) error {
	switch rows := file.Stats().Rows; {
	case x.lacksIDs:
	case x.rows < max(rows, leastIndexedRows, leastMeanRun*x.runs):
		file.SetSeries(nil)
	default:
		if err := cmp.Or(x.flush(), x.writer.Close(nil)); err != nil {
			return err
		}
		file.SetSeries(x.written)
	}
	return nil
}
