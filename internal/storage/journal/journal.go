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
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/otel-lakehouse/lakehouse/internal/storage/vfs"
)

const (
	maxSegmentSize = 64 << 20
	uncacheAt      = 2 << 20
)

// Options configure Open.
type Options struct {
	FS      vfs.FS
	Dir     string
	MaxSize int64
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
	released uint64
	closed   bool

	queue        []*pending
	flushing     bool // a goroutine is writing the queue
	flushBegan   time.Time
	flusher      sync.WaitGroup
	lastReported chan struct{} // closed once the last entry that left the queue is reported

	// writing is a lock over the fields below, held across I/O. It is a channel
	// because testing/synctest cannot move its clock while a goroutine waits for a mutex.
	writing chan struct{}
	file    vfs.File // nil when the next append needs a new segment
	buffer  *bufio.Writer
	next    uint64
	cached  int64 // bytes written since the last vfs.Uncache
}

type segment struct {
	first, last uint64 // last is below first while it is empty
	size        int64
	setAside    bool
}

func (j *Journal) path(s *segment) string {
	return filepath.Join(j.options.Dir, fmt.Sprintf("%020d.journal", s.first))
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

// active returns the segment that takes the appends. Either lock will do: the list changes only under both.
func (j *Journal) active() *segment { return j.segments[len(j.segments)-1] }

func (j *Journal) write(batch []*pending) error {
	if j.file == nil || j.active().size >= min(maxSegmentSize, j.options.MaxSize/16)+headerSize {
		if err := j.rotate(); err != nil {
			return err
		}
	}
	active := j.active()
	var frame [frameSize]byte
	for _, p := range batch {
		p.result.Number = j.next
		j.next++
		j.cached += p.size
		encodeFrame(&frame, active.first, p.result.Number, p.parts)
		_, _ = j.buffer.Write(frame[:]) // Flush reports the error.
		for _, part := range p.parts {
			_, _ = j.buffer.Write(part)
		}
	}
	err := j.buffer.Flush()
	if err == nil {
		err = j.file.Sync()
	}
	if err != nil {
		// After a failed sync the file's state is unknown, so it takes no more entries.
		j.closeFile()
		_ = j.options.FS.Truncate(j.path(active), active.size)
	} else if j.cached >= uncacheAt {
		vfs.Uncache(j.file) // Only a table that falls behind reads it.
		j.cached = 0
	}
	return err
}

func (j *Journal) closeFile() {
	if j.file != nil {
		_ = j.file.Close() // Every entry that was acknowledged is already synced.
		j.file = nil
	}
}

// rotate starts a new segment.
func (j *Journal) rotate() error {
	j.closeFile()
	j.next++ // Skip a number: an empty or half-made segment may already have this name.
	fresh := &segment{first: j.next, last: j.next - 1, size: headerSize}
	h := header{id: j.id, first: fresh.first}
	if len(j.segments) > 0 {
		h.previous = j.active().last
	}
	file, err := j.createSegment(j.path(fresh), h)
	if err != nil {
		_ = j.options.FS.Remove(j.path(fresh))
		return err
	}
	j.file = file
	j.buffer.Reset(file)
	j.mu.Lock()
	defer j.mu.Unlock()
	j.segments = append(j.segments, fresh)
	j.size += headerSize
	return nil
}

// createSegment writes the header under another name first, so that no segment has only a part of one.
func (j *Journal) createSegment(path string, h header) (vfs.File, error) {
	fsys, draft := j.options.FS, filepath.Join(j.options.Dir, "next.tmp")
	_ = fsys.Remove(draft)
	file, err := fsys.Create(draft)
	if err != nil {
		return nil, err
	}
	_, err = file.Write(h.encode())
	// Close it first: Windows does not rename an open file.
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return nil, err
	}
	if err := fsys.Rename(draft, path); err != nil {
		return nil, err
	}
	if err := fsys.SyncDir(j.options.Dir); err != nil {
		return nil, err
	}
	return fsys.Append(path)
}

// Release deletes the segments that hold nothing after number.
func (j *Journal) Release(number uint64) error {
	j.writing <- struct{}{}
	defer func() { <-j.writing }()
	if j.isClosed() {
		return nil
	}
	j.released = max(j.released, number)
	for len(j.segments) > 1 || j.active().size > headerSize {
		oldest := j.segments[0]
		if oldest.size > headerSize && min(oldest.last, j.last) > j.released {
			break
		}
		// The newest segment carries the id and the numbering, so a new one must exist before it goes.
		if len(j.segments) == 1 {
			if err := j.rotate(); err != nil {
				return j.emptyLast(err)
			}
		}
		if err := j.options.FS.Remove(j.path(oldest)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		j.mu.Lock()
		j.segments = j.segments[1:]
		j.size -= oldest.size
		j.mu.Unlock()
	}
	return nil
}

// emptyLast frees the only segment's space when the disk is too full to start another.
// It keeps the segment's range of numbers in memory, for the next segment's header.
func (j *Journal) emptyLast(cause error) error {
	last := j.active()
	if last.size < maxSegmentSize/64 {
		return cause
	}
	j.mu.Lock()
	j.size -= last.size - headerSize
	last.size = headerSize
	j.mu.Unlock()
	return errors.Join(j.options.FS.Truncate(j.path(last), headerSize), j.rotate())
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
	<-j.lastReported
	j.writing <- struct{}{}
	defer func() { <-j.writing }()
	j.closeFile()
	return j.lock.Close()
}
