// Package journal is an append-only log of opaque, numbered entries, kept until
// its reader releases them. A Journal is safe for concurrent use; one process
// owns its folder.
//
// The folder holds segments, each named after its first number. Integers are
// little-endian, and sums are CRC-32C.
//
//	segment: header, frame, frame, ...
//	header:  "LHJOURNL" | version u32 | journal id [16] | first u64 | previous u64 | sum u32
//	frame:   number u64 | length u32 | payload sum u32 | frame sum u32 | payload
//
// Numbers rise by one within a segment. "previous" is the last entry that counts
// in the segment before: anything past it comes from an append that failed.
//
// Each Open starts a segment after a random jump in the numbers. So no number is
// used twice, even when a tail is lost, and two copies of a folder never use the
// same numbers, which is how Issued tells them apart.
package journal

import (
	"bufio"
	"encoding/hex"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/otel-lakehouse/lakehouse/internal/storage/vfs"
)

const (
	maxSegmentSize = 64 << 20
	// maxSegmentAge is how long a segment takes entries. An entry leaves the disk only with its whole
	// segment, so this bounds how long a record that was committed, and perhaps erased, stays there.
	maxSegmentAge = 45 * time.Second
	uncacheAt     = 2 << 20
	// bufferSize lets a usual group of entries reach the file in one system call.
	bufferSize = 512 << 10
)

// Options configure Open.
type Options struct {
	FS      vfs.FS
	Dir     string
	MaxSize int64
	// KeepLate leaves an entry in the queue when its caller's time runs out. Append then returns ErrUndecided.
	KeepLate bool
	// Found is called by Open for each entry, in order. The data is valid only during the call.
	Found func(number uint64, data []byte)
	// Damaged is called once for each segment with unreadable entries, with the
	// path where the segment was set aside.
	Damaged func(path string)
}

// Journal is an open journal.
type Journal struct {
	options Options
	id      [16]byte
	lock    io.Closer
	found   []segment // what Open found
	opened  uint64    // where this process's numbers begin

	mu       sync.Mutex
	segments []*segment // never empty; the last takes the appends
	size     int64      // of the segments and the queue
	last     uint64     // the last durable entry
	closed   bool

	queue      []*pending
	gathering  gathering
	flushing   bool // a goroutine is writing the queue
	flushBegan time.Time
	flusher    sync.WaitGroup

	// writing is a lock over the fields below, held across I/O. It is a channel
	// because testing/synctest cannot move its clock while a goroutine waits for a mutex.
	writing chan struct{}
	file    vfs.File // nil when the next append needs a new segment
	buffer  *bufio.Writer
	next    uint64
	begun   time.Time // when the active segment got its first entry
	cached  int64     // bytes written since the last vfs.Uncache
}

// ID names this journal for as long as its folder lives.
func (j *Journal) ID() string { return hex.EncodeToString(j.id[:]) }

// Size returns the bytes in use.
func (j *Journal) Size() int64 {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.size
}

// Issued reports whether a reader may resume after number: it is one of this
// journal's, or lies before all that it held at Open. Otherwise a copy of the
// journal issued it, and resuming there would skip entries.
func (j *Journal) Issued(number uint64) bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	ours := append(slices.Clip(j.found), segment{first: j.opened, last: j.last})
	holdsIt := func(s segment) bool { return s.first <= number && number <= s.last }
	return number < ours[0].first || slices.ContainsFunc(ours, holdsIt)
}

func (j *Journal) isClosed() bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.closed
}

// Close waits for the appends under way, and gives up the folder.
func (j *Journal) Close() error {
	j.mu.Lock()
	already := j.closed
	j.closed = true
	j.mu.Unlock()
	if already {
		return nil
	}
	j.flusher.Wait()
	j.writing <- struct{}{}
	defer func() { <-j.writing }()
	j.closeFile()
	return j.lock.Close()
}
