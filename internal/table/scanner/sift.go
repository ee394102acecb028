package scanner

import (
	"cmp"
	"fmt"
	"maps"
	"runtime"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"golang.org/x/sync/errgroup"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/datafile"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/expr"
	"github.com/otel-lakehouse/lakehouse/internal/foundation/chance"
	"github.com/otel-lakehouse/lakehouse/internal/table"
)

// siftBytesAhead is what a goroutine that sifts may fetch before it reads that.
const siftBytesAhead = 4 << 20

// isNarrowed reports whether the index has left so few row groups that each is likely to have a match.
// Sifting those ahead would only cost a further round trip, and decode the sieve's columns twice.
func (s *fileScan) isNarrowed() bool {
	const few = 2
	return len(s.groups) <= few && len(expr.SoughtTerms(s.sieve, s.answers.Layout.Covers)) > 0
}

// startSifting sifts an opened file on a goroutine of its own, which then begins to fetch the rest of its matches.
func (s *fileScan) startSifting() {
	s.sifted = make(chan struct{})
	s.workers.Go(func() {
		defer close(s.sifted)
		chance.Yield(s.ctx, "sift "+s.source.url)
		if s.err = s.sift(); s.err == nil {
			s.source.fetchAhead(siftBytesAhead)
		}
	})
}

// sift reads only the sieve's columns. It notes the rows that pass, and drops the row groups that have none.
// If the scan has too few files to keep the cores busy, it shares a large one's groups out.
func (s *fileScan) sift() error {
	const leastShare, mostFilesAtOnce = 16, firstBytesAhead / siftBytesAhead
	count := min(len(s.groups)/leastShare, runtime.GOMAXPROCS(0)/min(s.fileCount, mostFilesAtOnce))
	shares := []*fileScan{s}
	var others errgroup.Group
	for size := len(s.groups) / max(count, 1); len(shares) < count; {
		share := s.newFileScan(s.place)
		share.groups, s.groups = s.groups[len(s.groups)-size:], s.groups[:len(s.groups)-size]
		if share.content = share.source; s.whole {
			share.content = s.content
		}
		shares = slices.Insert(shares, 1, share)
		others.Go(func() (err error) {
			chance.Yield(s.ctx, fmt.Sprint("sift ", s.source.url, " from ", share.groups[0].FirstRow))
			if share.reader, err = s.footer.Open(share.content); err != nil {
				return err
			}
			return share.siftGroups()
		})
	}
	if err := cmp.Or(s.siftGroups(), others.Wait()); err != nil {
		return err
	}
	for _, share := range shares[1:] {
		s.groups = append(s.groups, share.groups...)
		maps.Copy(s.passed, share.passed)
	}
	s.expect(s.chunks(s.groups, s.columns), pieceBytesAhead)
	return nil
}

func (s *Scanner) sieveColumns() *arrow.Schema {
	return table.Only(s.from.Schema, expr.Columns(s.sieve)...)
}

func (s *fileScan) siftGroups() error {
	columns := s.sieveColumns()
	s.expect(s.chunks(s.groups, columns), siftBytesAhead)
	s.reader.Lends, s.passed = true, map[datafile.RowGroup][]byte{}
	var left []datafile.RowGroup
	for _, group := range s.groups {
		start := 0
		err := s.readGroup(group, columns, nil, func(batch arrow.RecordBatch, rows []int32) error {
			s.notePassed(group, start, expr.Select(s.sieve, batch, rows))
			start += int(batch.NumRows())
			return nil
		})
		if err != nil {
			return err
		}
		if s.passed[group] != nil {
			left = append(left, group)
		}
	}
	s.groups = left
	return nil
}

// notePassed takes the rows of a batch that begins at some row of its group.
func (s *fileScan) notePassed(group datafile.RowGroup, start int, rows []int32) {
	if len(rows) == 0 {
		return
	}
	bits := s.passed[group]
	// It grows with the rows that are really there, since a damaged footer may state any number.
	bits = append(bits, make([]byte, (start+int(rows[len(rows)-1]))/8+1-len(bits))...)
	for _, row := range rows {
		bitutil.SetBit(bits, start+int(row))
	}
	s.passed[group] = bits
}

func (s *fileScan) passedBySieve(group datafile.RowGroup) datafile.Filter {
	return datafile.Filter{Keep: func(_ arrow.RecordBatch, firstRow int64, rows []int32) ([]int32, error) {
		start, bits := int(firstRow-group.FirstRow), s.passed[group]
		return slices.DeleteFunc(rows, func(row int32) bool {
			at := start + int(row)
			return at >= 8*len(bits) || bitutil.BitIsNotSet(bits, at)
		}), nil
	}}
}
