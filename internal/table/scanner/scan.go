// Package scanner reads the rows of a snapshot's files. Every reader of a table goes through it.
//
// It skips the files and row groups that cannot match, joins the wanted bytes of the others into large pieces,
// and fetches those ahead of the reader, from the store or from a Cache.
package scanner

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"sync"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/datafile"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/expr"
	"github.com/otel-lakehouse/lakehouse/internal/table"
)

// Scan says what to read from a snapshot.
type Scan struct {
	// Files are those to read, unless Period, Where or Rows rules them out.
	Files []table.File
	// Columns may include partition columns and RowID. Nil is all of the table's.
	Columns *arrow.Schema
	// Period, if set, leaves out the rows whose event time lies outside it.
	Period table.Period
	// Where, if set, leaves out the rows that do not meet it. A file or row group with no match is not read.
	// A batch has further columns after the others, if the condition, the Period or its file's limit needs them.
	// If several goroutines read files, it must be from expr.Sieved.
	Where expr.Expr
	// Rows, if set, are the only rows to read. They are values of RowID from a scan of the same Files.
	Rows *roaring64.Bitmap
	// Cache, if set, keeps what is fetched from a bucket.
	Cache *Cache
	// Progress is told how many bytes of the files have been read.
	Progress table.Progress
	// JoinTo, if set, is given the files that it can take without decoding. Their rows are not visited.
	JoinTo *datafile.Writer
	// Borrows says that the reader keeps nothing of a batch, not even by retaining it. Its memory is then used again.
	Borrows bool
	// Gap, if set, is how many unwanted bytes are read to save a request.
	Gap int64
}

// ReadRows visits the rows of one file of a scan. Call it at most once, before the scan ends.
type ReadRows func(visit table.Visit) error

// EachFile yields each file in order, with the function that reads it. A file that cannot be read stops no other.
// The loop's body runs on the caller's goroutine, and does the decoding.
func EachFile(ctx context.Context, from *table.Snapshot, scan Scan) iter.Seq2[table.File, ReadRows] {
	return func(yield func(table.File, ReadRows) bool) {
		scanner := New(ctx, from, scan)
		defer scanner.Close()
		if isMostOf(scanner.Columns, from.Schema) && scanner.sieve == nil && scan.JoinTo == nil {
			scanner.ahead = slowReadAhead
		}
		for {
			f, read := scanner.Next()
			if read == nil || !yield(f, read) {
				return
			}
		}
	}
}

// EachBatch is EachFile for a reader that does not care which file a batch is from. It stops at the first error.
func EachBatch(ctx context.Context, from *table.Snapshot, scan Scan, visit table.Visit) error {
	for _, read := range EachFile(ctx, from, scan) {
		if err := read(visit); err != nil {
			return err
		}
	}
	return nil
}

// A scan's memory is bounded by how far each of its steps may run ahead of the reader.
const (
	// filesAhead are opened, as long as they take at most openBytesAhead.
	filesAhead, openBytesAhead = 64, 32 << 20
	// Of the nearer half of those, the first pieces are fetched or sifted, up to firstBytesAhead in all.
	firstBytesAhead = 32 << 20
	requestsAtOnce  = 64
)

// readAhead has one scan's bounds in bytes.
type readAhead struct{ open, first, pieces int64 }

var (
	usualReadAhead = readAhead{open: openBytesAhead, first: firstBytesAhead, pieces: pieceBytesAhead}
	// slowReadAhead is for one goroutine that decodes most columns. That is slower than one request after another.
	slowReadAhead = readAhead{open: 2 * PieceSize, first: PieceSize, pieces: 2 * PieceSize}
)

// Scanner is a scan under way. Several goroutines may each take a file from it, and decode side by side.
//
// A file passes through three steps. A goroutine of its own opens it: it reads the footer, and picks the
// row groups. Next then starts to fetch its first pieces, or, if the condition searches for text, has another
// goroutine sift it first. Its reader fetches the other pieces as it goes.
// What is started depends only on how far the readers are, never on which answers have come, so a
// simulated run replays.
type Scanner struct {
	Scan
	from  *table.Snapshot
	ahead readAhead
	// wanted is Where with the Period. It is split into a sieve and the rest.
	wanted, sieve, rest expr.Expr

	ctx       context.Context
	stop      context.CancelFunc
	workers   sync.WaitGroup
	fileCount int           // how many of the Files it opens
	requests  chan struct{} // holds one for each request under way

	mu      sync.Mutex
	waiting []int       // the places in Files of those not yet opened
	queue   []*fileScan // opened, or being opened
	started int         // how many at the head of the queue are fetching their first pieces
	// openBytes and firstBytes are what the queue holds, or will.
	openBytes, firstBytes int64
	// done and total are for Progress. The file that was handed out last counts as done at the next call.
	done, total int64
}

// New starts a scan, which must be closed. EachFile is simpler for one goroutine.
func New(ctx context.Context, s *table.Snapshot, scan Scan) *Scanner {
	scanner := &Scanner{Scan: scan, from: s, ahead: usualReadAhead, requests: make(chan struct{}, requestsAtOnce)}
	scanner.ctx, scanner.stop = context.WithCancel(ctx)
	scanner.wanted = expr.And(s.During(scan.Period), scan.Where)
	scanner.sieve, scanner.rest = expr.Split(scanner.wanted)
	scanner.Columns = withColumns(cmp.Or(scan.Columns, s.Schema), table.Only(s.Schema, expr.Columns(scanner.rest)...))
	for place, f := range scan.Files {
		if scanner.wantsRowOf(place, 0, 1<<table.RowBits) && s.MayMatch(f, scanner.wanted) {
			scanner.waiting = append(scanner.waiting, place)
			scanner.total += f.Size
		}
	}
	scanner.fileCount = len(scanner.waiting)
	return scanner
}

// Next returns the next file and the function that reads it, which is nil after the last.
func (s *Scanner) Next() (table.File, ReadRows) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.done > 0 {
		s.Progress.Tell(s.done, s.total)
	}
	s.openAhead()
	if len(s.queue) == 0 {
		return table.File{}, nil
	}
	s.startAhead()
	next := s.queue[0]
	s.queue = slices.Delete(s.queue, 0, 1)
	s.started = max(s.started-1, 0)
	s.openBytes -= next.openBytes()
	s.firstBytes -= next.firstBytes
	s.done += next.file.Size
	return s.Files[next.place], next.read
}

// Stop makes all reading fail soon. Any goroutine may call it.
func (s *Scanner) Stop() { s.stop() }

// Close stops the fetching, and waits for it. No file may be being read.
func (s *Scanner) Close() {
	s.stop()
	s.workers.Wait()
}

func (s *Scanner) openAhead() {
	for len(s.waiting) > 0 && len(s.queue) < filesAhead {
		next := s.newFileScan(s.waiting[0])
		if len(s.queue) > 0 && s.openBytes+next.openBytes() > s.ahead.open {
			return
		}
		s.workers.Go(next.open)
		s.queue, s.waiting = append(s.queue, next), s.waiting[1:]
		s.openBytes += next.openBytes()
	}
}

func (s *Scanner) startAhead() {
	for ; s.started < min(len(s.queue), filesAhead/2) && s.firstBytes+PieceSize <= s.ahead.first; s.started++ {
		next := s.queue[s.started]
		if next.whole {
			continue
		}
		<-next.opened
		if next.awaitsSifting() {
			next.firstBytes = min(next.file.Size, siftBytesAhead)
			next.startSifting()
		} else {
			next.firstBytes = next.source.fetchAhead(PieceSize)
		}
		s.firstBytes += next.firstBytes
	}
}

func isMostOf(columns, all *arrow.Schema) bool { return 2*columns.NumFields() > all.NumFields() }

// wantsRowOf reports whether Rows has any of some rows of a file.
func (s *Scanner) wantsRowOf(place int, first, count int64) bool {
	if s.Rows == nil {
		return true
	}
	start, wanted := table.JoinRowID(place, first), s.Rows.Iterator()
	wanted.AdvanceIfNeeded(start)
	return wanted.HasNext() && wanted.PeekNext() < start+uint64(count)
}

// withColumns adds those of the further columns that a schema lacks.
func withColumns(schema, further *arrow.Schema) *arrow.Schema {
	missing := slices.DeleteFunc(further.Fields(), func(f arrow.Field) bool { return schema.HasField(f.Name) })
	if len(missing) == 0 {
		return schema
	}
	return arrow.NewSchema(append(schema.Fields(), missing...), nil)
}
