package usage

import (
	"context"
	"io"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/datafile"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/scanner"
)

// A sample is of whole row groups, since a part of one costs as much to read. The groups' bytes are laid end to end
// and cut into equal stretches. One byte is drawn from each stretch, and the group that holds it stands for the
// stretch. So a group's chance is in proportion to its size, and the sample is spread over all of the table's days.

// group is a row group.
type group struct {
	datafile.RowGroup
	place       int // of its file
	bytes       float64
	liveRows    float64   // less its share of the file's deleted rows
	columnBytes []float64 // of the columns that are being measured
	draws       int
}

// sampling tells how the groups were chosen. It is zero if all were read.
type sampling struct {
	draws         int
	stretch       float64 // in bytes
	chosen, among int     // groups
}

// With fewer draws the margin means little. More would take long where the groups are tiny.
const fewestDraws, mostDraws = 50, 2000

// draw returns the groups to read, which hold about so many rows. Zero rows is all.
func draw(groups []group, rows int64) ([]group, sampling) {
	var allBytes, allRows, rowsByBytes float64
	for _, g := range groups {
		allBytes += g.bytes
		allRows += float64(g.Rows)
		rowsByBytes += float64(g.Rows) * g.bytes
	}
	if rows <= 0 || allRows <= float64(rows) {
		return groups, sampling{}
	}
	rowsOfADraw := rowsByBytes / allBytes
	s := sampling{draws: min(max(int(float64(rows)/rowsOfADraw), fewestDraws), mostDraws), among: len(groups)}
	if s.draws >= len(groups) {
		return groups, sampling{}
	}
	s.stretch = allBytes / float64(s.draws)
	dice := rand.New(rand.NewPCG(1, 1)) // The same table always gives the same answer.
	at, end := 0, groups[0].bytes
	for i := range s.draws {
		for drawn := (float64(i) + dice.Float64()) * s.stretch; end <= drawn && at+1 < len(groups); at++ {
			end += groups[at+1].bytes
		}
		groups[at].draws++
	}
	groups = slices.DeleteFunc(groups, func(g group) bool { return g.draws == 0 })
	s.chosen = len(groups)
	return groups, s
}

// margin treats the draws as independent. Spreading them evenly can only help, so it errs on the wide side.
func (s sampling) margin(t *tally) int64 {
	if s.draws == 0 {
		return 0
	}
	n := float64(s.draws)
	variance := n / (n - 1) * (t.squares - t.drawn*t.drawn/n)
	return round(1.96 * math.Sqrt(max(variance, 0)))
}

// share is what a line has of one row group.
type share struct{ rows, bytes float64 }

// shares are those of the row group that is being read.
type shares map[*tally]share

func (s shares) add(t *tally, rows, bytes float64) {
	s[t] = share{s[t].rows + rows, s[t].bytes + bytes}
}

// divide adds to the shares a batch's rows, which are of one group.
type divide func(g group, batch arrow.RecordBatch, live []int32, into shares) error

// readSample reads some columns of the groups, or of a sample of them, and adds up what they stand for.
func (m *measure) readSample(ctx context.Context, groups []group, columns []arrow.Field, divide divide) error {
	groups, m.sample = draw(groups, m.SampleRows)
	scan := scanner.Scan{Columns: withRowID(columns), Period: m.Period, Rows: roaring64.New(), Progress: m.Progress}
	for _, f := range m.files {
		scan.Files = append(scan.Files, f.File)
	}
	for _, g := range groups {
		scan.Rows.AddRange(g.firstID(), g.firstID()+uint64(g.Rows))
	}
	current := shares{}
	err := scanner.EachBatch(ctx, m.table, scan, func(batch arrow.RecordBatch, live []int32) error {
		if len(live) == 0 {
			return nil
		}
		id, _ := vector.Int(vector.Named(batch, table.RowID.Name), int(live[0]))
		for ; len(groups) > 1 && groups[1].firstID() <= uint64(id); groups = groups[1:] {
			m.sample.count(groups[0], current)
		}
		return divide(groups[0], batch, live, current)
	})
	if len(groups) > 0 {
		m.sample.count(groups[0], current)
	}
	return err
}

func (g group) firstID() uint64 { return table.JoinRowID(g.place, g.FirstRow) }

// count adds a group's shares to their tallies, and clears them.
func (s sampling) count(g group, of shares) {
	defer clear(of)
	for t, share := range of {
		if s.draws == 0 {
			t.add(share.rows, share.bytes)
			continue
		}
		scale, draws := s.stretch/g.bytes, float64(g.draws)
		t.add(draws*scale*share.rows, draws*scale*share.bytes)
		t.drawn += draws * scale * share.bytes
		t.squares += draws * (scale * share.bytes) * (scale * share.bytes)
	}
}

// encodedSize returns the bytes that some rows of a batch would take as a row group of their own. Nil is all rows.
func encodedSize(format *datafile.Format, batch arrow.RecordBatch, rows []int32) (float64, error) {
	w, err := format.NewWriter(io.Discard)
	if err != nil {
		return 0, err
	}
	err = w.Write(batch, rows)
	return float64(w.Size()), err
}
