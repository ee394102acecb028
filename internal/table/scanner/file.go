package scanner

import (
	"bytes"
	"cmp"
	"context"
	"slices"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/parquet"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/datafile"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/expr"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/index"
	"github.com/otel-lakehouse/lakehouse/internal/foundation/chance"
	"github.com/otel-lakehouse/lakehouse/internal/table"
)

// fileScan is one file of a scan. A goroutine opens it, and then hands it to the scan's caller.
type fileScan struct {
	*Scanner
	place int // in Files
	// from and file are as table.Snapshot.Locate gives them.
	from *table.Snapshot
	file table.File
	// allowed is the file's limit. Its columns are among those to read.
	allowed expr.Expr

	source     *pieceReader
	whole      bool  // it is fetched in one request, or not at all
	firstBytes int64 // what was fetched of its rows before its turn came

	opened  chan struct{}          // closed once the fields below are set
	content parquet.ReaderAtSeeker // the source, or the whole file in memory
	footer  *datafile.Footer
	reader  *datafile.Reader // nil if the file need not be fetched
	joined  bool
	answers index.Answers
	groups  []datafile.RowGroup
	// siftsAhead says that the sieve has a pass of its own over the groups. Otherwise it tests each as that is read,
	// and so its columns are among those to read.
	siftsAhead bool
	columns    *arrow.Schema
	deleted    *roaring64.Bitmap
	err        error

	sifted chan struct{}                // if it is sifted on a goroutine of its own, closed once that is done
	passed map[datafile.RowGroup][]byte // a bit for each row that the sieve has passed

	partitions map[string]arrow.Array // each one's value, for at least as many rows as a batch has had
}

func (s *Scanner) newFileScan(place int) *fileScan {
	from, f := s.from.Locate(s.Files[place])
	columns, allowed := s.Columns, expr.Expr(nil)
	if f.Limit != nil {
		allowed = f.Limit.Allows()
		columns = withColumns(columns, table.Only(from.Schema, expr.Columns(allowed)...))
	}
	mostIsWanted := isMostOf(columns, from.Schema) || s.Gap >= f.Size
	wantsAllRows := !expr.Prunes(s.wanted) && s.sieve == nil && s.Rows == nil
	return &fileScan{
		Scanner: s, place: place, from: from, file: f, allowed: allowed, columns: columns,
		source: s.newPieceReader(from, f), opened: make(chan struct{}), partitions: map[string]arrow.Array{},
		whole: datafile.TailStart(f.Size) == 0 || f.Size <= PieceSize && mostIsWanted && wantsAllRows,
	}
}

// openBytes is about the memory that the file takes once it is open.
func (s *fileScan) openBytes() int64 {
	if s.whole {
		return s.file.Size
	}
	const parsedFooter = 4 // times its size in the file
	return parsedFooter * (s.file.Size - datafile.TailStart(s.file.Size))
}

func (s *fileScan) open() {
	defer close(s.opened)
	chance.Yield(s.ctx, "open "+s.source.url)
	s.err = s.plan()
}

// plan finds out which row groups to read, and which bytes they need.
func (s *fileScan) plan() (err error) {
	if s.file.Fault != nil { // It might open now, but the snapshot lacks its columns, and its rows would lose them.
		return s.file.Fault
	}
	s.deleted, err = deletedRows(s.ctx, s.from, s.file)
	if err != nil {
		return err
	}
	if s.sieve == nil && !s.wantsFileColumn() {
		if rows := s.file.Stats().NumRecords; rows != nil {
			s.groups = unreadGroups(*rows)
			return nil
		}
	}
	// With the layout from the table, the index can spare the footer.
	layout := index.Parse(s.file.Index, s.file.Size)
	if mayMatch, err := s.askIndex(layout); !mayMatch {
		return err
	}
	if err := s.readFooter(); err != nil {
		return err
	}
	if layout == nil || layout.Groups != s.reader.Groups() {
		if mayMatch, err := s.askIndex(s.reader.Index()); !mayMatch {
			return err
		}
	}
	s.groups, err = s.pickGroups()
	s.joined = s.mayJoin()
	s.siftsAhead = s.sieve != nil && !s.isNarrowed()
	switch {
	case err != nil, s.joined:
	case !s.siftsAhead:
		s.columns = withColumns(s.columns, s.sieveColumns())
		s.expect(s.chunks(s.groups, s.columns), s.ahead.pieces)
	case s.whole:
		return s.sift()
	}
	return err
}

// awaitsSifting reports whether an opened file has row groups that the sieve has yet to see.
func (s *fileScan) awaitsSifting() bool {
	return s.siftsAhead && !s.whole && s.err == nil && len(s.groups) > 0
}

func (s *fileScan) wantsFileColumn() bool {
	return slices.ContainsFunc(s.columns.Fields(), func(f arrow.Field) bool {
		return f.Name != table.RowID.Name && !slices.Contains(s.from.Partitions, f.Name)
	})
}

// unreadGroups stand for the rows of a file that is not fetched, such as for a count.
func unreadGroups(rows int64) (groups []datafile.RowGroup) {
	const most = 32 << 10
	for first := int64(0); first < rows; first += most {
		groups = append(groups, datafile.RowGroup{FirstRow: first, Rows: min(most, rows-first)})
	}
	return groups
}

func (s *fileScan) readFooter() (err error) {
	s.content = s.source
	if s.whole {
		data := make([]byte, s.file.Size)
		if _, err := s.source.SectionReader.ReadAt(data, 0); err != nil {
			return err
		}
		s.content = bytes.NewReader(data)
	}
	read := func() (*datafile.Footer, error) { return datafile.ReadFooter(s.content) }
	if s.sharesFooter() {
		s.footer, err = s.Cache.footer(s.from, s.file, read)
	} else {
		s.footer, err = read()
	}
	if err == nil {
		s.reader, err = s.footer.Open(s.content)
	}
	return err
}

// sharesFooter reports whether the file's footer is worth keeping for other scans. A fresh file is soon merged away,
// a join changes the footer that it is given, and an archive's file may get other content under its name.
func (s *fileScan) sharesFooter() bool {
	return s.Cache != nil && s.file.Tier > 0 && !s.whole && s.JoinTo == nil && !s.from.ReplacesInPlace
}

func (s *fileScan) chunks(groups []datafile.RowGroup, columns *arrow.Schema) (chunks []datafile.Range) {
	for _, group := range groups {
		chunks = append(chunks, s.reader.Chunks(group, columns)...)
	}
	return chunks
}

// expect tells the source which bytes the file's reader will ask for next. That has the tail already.
func (s *fileScan) expect(ranges []datafile.Range, bytesAhead int64) {
	s.expectUpTo(datafile.TailStart(s.file.Size), ranges, bytesAhead)
}

func (s *fileScan) expectUpTo(end int64, ranges []datafile.Range, bytesAhead int64) {
	ranges = slices.DeleteFunc(ranges, func(r datafile.Range) bool { return s.whole || r.Start >= end })
	for i := range ranges {
		ranges[i].End = min(ranges[i].End, end)
	}
	s.source.plan(ranges, cmp.Or(s.Gap, joinedGap), bytesAhead)
}

// deletedRows returns the numbers of a file's deleted rows.
func deletedRows(ctx context.Context, s *table.Snapshot, f table.File) (deleted *roaring64.Bitmap, err error) {
	deleted = roaring64.New()
	if f.Deletions != nil {
		deleted, err = f.Deletions.Read(ctx, s.Store)
	}
	if err == nil && f.Dropped != nil {
		deleted.Or(f.Dropped)
	}
	return deleted, err
}
