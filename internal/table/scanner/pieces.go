package scanner

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"sort"
	"sync"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/datafile"
	"github.com/otel-lakehouse/lakehouse/internal/foundation/chance"
	"github.com/otel-lakehouse/lakehouse/internal/table"
)

const (
	// PieceSize is the most that one request asks for.
	PieceSize = 8 << 20
	// joinedGap is how many unwanted bytes are usually read to save a request.
	joinedGap = 64 << 10
	// Of one file, at most this many pieces and bytes are fetched ahead of the reader.
	piecesAhead, pieceBytesAhead = 16, 24 << 20
)

// pieceReader reads a file whose wanted ranges are known in advance. It joins them into
// large pieces, and fetches several at once. It is not safe for concurrent use.
type pieceReader struct {
	*io.SectionReader // reads straight from the store or the cache

	ctx     context.Context
	url     string
	workers *sync.WaitGroup // the scan's, which waits for every fetch

	pieces   []*piece // in order of offset
	ahead    int64    // how many bytes of them may be fetched before they are read
	started  int      // how many have been asked for
	received int      // how many have been waited for
	released int      // how many have been let go
	// unplanned is the last read outside the pieces. A column is read twice in a row:
	// once for its dictionary, and once for its rows.
	unplanned piece
}

type piece struct {
	datafile.Range
	done chan struct{} // closed once data and err are set
	data []byte
	err  error
}

func (s *Scanner) newPieceReader(from *table.Snapshot, f table.File) *pieceReader {
	direct := inTurn{s.Cache.reader(s.ctx, from.Store, f), s.requests}
	return &pieceReader{
		SectionReader: io.NewSectionReader(direct, f.Offset, f.Size), ctx: s.ctx, url: from.Store.URL(f.Key),
		workers: &s.workers,
	}
}

// inTurn makes a read wait while a scan has as many under way as it may.
type inTurn struct {
	from     io.ReaderAt
	requests chan struct{}
}

func (t inTurn) ReadAt(into []byte, offset int64) (int, error) {
	t.requests <- struct{}{}
	defer func() { <-t.requests }()
	return t.from.ReadAt(into, offset)
}

// plan cuts the ranges that will be read into pieces, and forgets any earlier plan.
func (r *pieceReader) plan(ranges []datafile.Range, gap, bytesAhead int64) {
	r.release(datafile.Range{End: r.Size()})
	r.pieces, r.ahead, r.started, r.received, r.released = nil, bytesAhead, 0, 0, 0
	for _, joined := range join(ranges, gap) {
		for start := joined.Start; start < joined.End; start += PieceSize {
			part := datafile.Range{Start: start, End: min(start+PieceSize, joined.End)}
			r.pieces = append(r.pieces, &piece{Range: part, done: make(chan struct{})})
		}
	}
}

// join sorts ranges, and makes one of those that lie within a gap of each other.
func join(ranges []datafile.Range, gap int64) []datafile.Range {
	slices.SortFunc(ranges, func(a, b datafile.Range) int { return cmp.Compare(a.Start, b.Start) })
	var joined []datafile.Range
	for _, next := range ranges {
		last := len(joined) - 1
		if last >= 0 && next.Start-joined[last].End <= gap {
			joined[last].End = max(joined[last].End, next.End)
		} else {
			joined = append(joined, next)
		}
	}
	return joined
}

// fetchAhead starts the next piece, and those after it that fit a budget of bytes. It returns their size.
func (r *pieceReader) fetchAhead(budget int64) (size int64) {
	for i := r.received; i < min(r.received+piecesAhead, len(r.pieces)); i++ {
		p := r.pieces[i]
		if i > r.received && size+p.End-p.Start > budget {
			break
		}
		size += p.End - p.Start
		if i == r.started {
			r.started++
			r.workers.Go(func() { r.fetch(p) })
		}
	}
	return size
}

func (r *pieceReader) fetch(p *piece) {
	defer close(p.done)
	chance.Yield(r.ctx, fmt.Sprintf("read %s at %d", r.url, p.Start))
	p.data = takeBuffer(p.End - p.Start)
	_, p.err = r.SectionReader.ReadAt(p.data, p.Start)
}

// pieceAt waits for the piece that holds an offset. It returns nil if none does.
func (r *pieceReader) pieceAt(offset int64) *piece {
	at := sort.Search(len(r.pieces), func(i int) bool { return r.pieces[i].End > offset })
	if at == len(r.pieces) || at < r.released || r.pieces[at].Start > offset {
		return nil
	}
	for r.received <= at {
		r.fetchAhead(r.ahead)
		<-r.pieces[r.received].done
		r.received++
	}
	return r.pieces[at]
}

// ReadAt implements io.ReaderAt.
func (r *pieceReader) ReadAt(into []byte, offset int64) (n int, err error) {
	for n < len(into) {
		at := offset + int64(n)
		p := r.pieceAt(at)
		if p == nil {
			more, err := r.readUnplanned(into[n:], at)
			return n + more, err
		}
		if p.err != nil {
			return n, p.err
		}
		n += copy(into[n:], p.data[at-p.Start:])
	}
	return n, nil
}

func (r *pieceReader) readUnplanned(into []byte, offset int64) (int, error) {
	wanted := datafile.Range{Start: offset, End: offset + int64(len(into))}
	if r.unplanned.Range == wanted {
		return copy(into, r.unplanned.data), nil
	}
	n, err := r.SectionReader.ReadAt(into, offset)
	if err == nil {
		r.unplanned = piece{Range: wanted, data: slices.Clone(into)}
	}
	return n, err
}

// release lets go of the pieces that reach no further than ranges that have been read.
func (r *pieceReader) release(read ...datafile.Range) {
	for _, chunk := range read {
		for r.released < r.received && r.pieces[r.released].End <= chunk.End {
			releaseBuffer(r.pieces[r.released].data)
			r.pieces[r.released].data = nil
			r.released++
		}
	}
}
