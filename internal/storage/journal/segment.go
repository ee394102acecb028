package journal

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/otel-lakehouse/lakehouse/internal/storage/vfs"
)

type segment struct {
	first, last uint64 // last is below first while it is empty
	size        int64
	setAside    bool
}

func (j *Journal) path(s *segment) string {
	return filepath.Join(j.options.Dir, fmt.Sprintf("%020d.journal", s.first))
}

// active returns the segment that takes the appends. Either lock will do: the list changes only under both.
func (j *Journal) active() *segment { return j.segments[len(j.segments)-1] }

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
	fsys, unfinished := j.options.FS, filepath.Join(j.options.Dir, "next.tmp")
	_ = fsys.Remove(unfinished)
	file, err := fsys.Create(unfinished)
	if err != nil {
		return nil, err
	}
	_, err = file.Write(h.encode())
	// Close it first: Windows does not rename an open file.
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return nil, err
	}
	if err := fsys.Rename(unfinished, path); err != nil {
		return nil, err
	}
	if err := fsys.SyncDir(j.options.Dir); err != nil {
		return nil, err
	}
	return fsys.Append(path)
}

// WouldRelease reports whether Release has a segment to delete.
func (j *Journal) WouldRelease(number uint64) bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	oldest := j.segments[0]
	if oldest.size <= headerSize {
		return len(j.segments) > 1
	}
	return min(oldest.last, j.last) <= number
}

// Release deletes the segments that hold nothing after number.
func (j *Journal) Release(number uint64) error {
	j.writing <- struct{}{}
	defer func() { <-j.writing }()
	if j.isClosed() {
		return nil
	}
	for j.WouldRelease(number) {
		oldest := j.segments[0]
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

// setAside keeps a damaged segment's bytes under another name.
func (j *Journal) setAside(s *segment) {
	j.mu.Lock()
	already := s.setAside
	s.setAside = true
	j.mu.Unlock()
	if already {
		return
	}
	kept := j.path(s) + ".damaged"
	if err := j.options.FS.Link(j.path(s), kept); err != nil && !errors.Is(err, fs.ErrExist) {
		kept = j.path(s)
	}
	if j.options.Damaged != nil {
		j.options.Damaged(kept)
	}
}
