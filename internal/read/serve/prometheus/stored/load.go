package stored

import (
	"cmp"
	"context"
	"slices"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/scanner"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/records"
)

// load reads the points of some blocks. If they are to be remembered it reads all, and else only the needed ones.
func (s *selection) load(ctx context.Context, blocks []*block, remembers bool) error {
	kindOf := func(b *block) [2]bool { return [2]bool{b.file.isIndexed(), b.file.hasIDs} }
	for _, alike := range groupedBy(blocks, kindOf) {
		scan, byFile := s.scanOf(alike)
		err := eachFile(ctx, s.query, scan, func() records.FileReader {
			return func(f table.File, read scanner.ReadRows) error {
				r := blockReader{selection: s, remembers: remembers, blocks: byFile[f.Key]}
				return r.read(read)
			}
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
	columns := []string{timeColumn}
	var isRead [pmetric.MetricTypeSummary + 1]bool
	for _, b := range blocks {
		if byFile[b.file.Key] = append(byFile[b.file.Key], b); len(byFile[b.file.Key]) == 1 {
			f := *b.file.File
			if b.file.isIndexed() { // The limit has been applied to the index, and only the rows of its runs are read.
				f.Limit = nil
			}
			scan.Files = append(scan.Files, f)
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
	scan.Columns = table.Only(s.query.Table.Schema, columns...)
	if f := blocks[0].file; !f.isIndexed() {
		scan.Columns = columnsNamed(s.query, append(columns, idColumns(f.hasIDs)...)...)
	}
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
