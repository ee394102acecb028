package usage

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"golang.org/x/sync/errgroup"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/datafile"
	"github.com/otel-lakehouse/lakehouse/internal/table/scanner"
)

const footersAtOnce = 32

// eachFooter visits the files in their order, with each one's place among them.
func (m *measure) eachFooter(ctx context.Context, visit func(place int, footer *datafile.Reader)) error {
	for first := 0; first < len(m.files); first += footersAtOnce {
		footers := make([]*datafile.Reader, min(footersAtOnce, len(m.files)-first))
		var reads errgroup.Group
		for i := range footers {
			reads.Go(func() (err error) {
				footers[i], err = scanner.Footer(ctx, m.table, m.files[first+i].File)
				return err
			})
		}
		if err := reads.Wait(); err != nil {
			return err
		}
		for i, footer := range footers {
			visit(first+i, footer)
		}
		m.Progress.Tell(int64(first+len(footers)), int64(len(m.files)))
	}
	return nil
}

// sizeOf returns the compressed bytes of some columns in a row group. Those that the file lacks have none.
func sizeOf(footer *datafile.Reader, group datafile.RowGroup, columns ...arrow.Field) (size float64) {
	held := slices.DeleteFunc(slices.Clone(columns), func(c arrow.Field) bool { return !footer.Has(c.Name) })
	if len(held) == 0 {
		return 0
	}
	for _, chunk := range footer.Chunks(group, arrow.NewSchema(held, nil)) {
		size += float64(chunk.End - chunk.Start)
	}
	return size
}

// footersLine stands, among the columns, for the rest of the files:
// footers, Bloom filters, the index, and any column that we cannot read.
const footersLine = "(footers and filters)"

// byColumn counts the rows in which a column has a value. For a list or a map, footers do not tell, and all count.
func (m *measure) byColumn(ctx context.Context) error {
	columns := m.table.Schema.Fields()
	return m.eachFooter(ctx, func(place int, footer *datafile.Reader) {
		f := m.files[place]
		rest := float64(f.Size)
		for _, group := range footer.RowGroups() {
			for _, column := range columns {
				if !footer.Has(column.Name) {
					continue
				}
				size, values := sizeOf(footer, group, column), group.Rows-max(footer.Stated(group, column).Nulls, 0)
				m.tally(column.Name).add(float64(values)*float64(f.rows)/float64(max(footer.Rows(), 1)), size*f.share())
				rest -= size
			}
		}
		m.tally(footersLine).add(0, rest*f.share())
	})
}

// groupsOf describes a file's row groups. Each bears its share of the footer.
func (m *measure) groupsOf(place int, footer *datafile.Reader, measured []arrow.Field) (groups []group) {
	f, columns := m.files[place], m.table.Schema.Fields()
	var pages float64
	for _, stored := range footer.RowGroups() {
		if stored.Rows == 0 || f.allRows == 0 {
			continue
		}
		g := group{RowGroup: stored, place: place, bytes: max(sizeOf(footer, stored, columns...), 1)}
		g.liveRows = float64(stored.Rows) * float64(f.allRows) / float64(footer.Rows())
		for _, column := range measured {
			g.columnBytes = append(g.columnBytes, sizeOf(footer, stored, column))
		}
		groups, pages = append(groups, g), pages+g.bytes
	}
	for i := range groups {
		groups[i].bytes *= float64(f.Size) / pages
	}
	return groups
}
