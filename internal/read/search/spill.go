package search

import (
	"container/heap"
	"encoding/gob"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/s2"

	"github.com/otel-lakehouse/lakehouse/internal/storage/vfs"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/records"
)

// spill keeps logs that have no room in memory in a temporary file, and gives them back in order.
// The file has runs, each of which is in order. Its zero value is empty.
type spill struct {
	file *vfs.Temporary
	// heads has the oldest log that is left of each run, and rests has the others.
	heads logHeap
	rests map[*Log]*gob.Decoder
}

// spilledLog has the parts of a log's place that gob cannot see.
type spilledLog struct {
	Log  *Log
	File int
	Row  int64
}

// spillBlock is about half the memory that reading one run takes.
const spillBlock = 64 << 10

// add writes a run. There must be a log.
func (s *spill) add(sorted []*Log) error {
	if err := s.open(); err != nil {
		return spillFault(err)
	}
	start, end, err := s.write(sorted[1:])
	if err != nil {
		return spillFault(err)
	}
	rest := s2.NewReader(io.NewSectionReader(s.file, start, end-start), s2.ReaderMaxBlockSize(spillBlock))
	s.rests[sorted[0]] = gob.NewDecoder(rest)
	heap.Push(&s.heads, sorted[0])
	return nil
}

func (s *spill) open() (err error) {
	if s.file != nil {
		return nil
	}
	if s.file, err = vfs.NewTemporary("logs"); err != nil {
		return err
	}
	s.rests = map[*Log]*gob.Decoder{}
	return nil
}

// write returns where in the file the logs lie.
func (s *spill) write(logs []*Log) (start, end int64, err error) {
	if start, err = s.file.Seek(0, io.SeekEnd); err != nil {
		return 0, 0, err
	}
	packer := s2.NewWriter(s.file, s2.WriterBlockSize(spillBlock), s2.WriterConcurrency(1))
	encoder := gob.NewEncoder(packer)
	for _, log := range logs {
		if err := encoder.Encode(spilledLog{log, log.File(), log.Row()}); err != nil {
			return 0, 0, err
		}
	}
	if err := packer.Close(); err != nil {
		return 0, 0, err
	}
	end, err = s.file.Seek(0, io.SeekEnd)
	return start, end, err
}

// pop takes the oldest log out. There must be one.
func (s *spill) pop() (*Log, error) {
	oldest := heap.Pop(&s.heads).(*Log)
	rest := s.rests[oldest]
	delete(s.rests, oldest)
	var next spilledLog
	switch err := rest.Decode(&next); {
	case err == nil:
		next.Log.Place = records.NewPlace(next.Log.Time, next.File, next.Row)
		s.rests[next.Log] = rest
		heap.Push(&s.heads, next.Log)
	case !errors.Is(err, io.EOF):
		return nil, spillFault(err)
	case len(s.heads) == 0:
		s.clear()
	}
	return oldest, nil
}

// clear gives the disk's space back.
func (s *spill) clear() {
	if s.file != nil {
		s.file.Discard()
	}
	*s = spill{}
}

func spillFault(err error) error {
	return finalError{fmt.Errorf("sort the logs in a temporary file: %w; "+
		"choose a shorter period, or set TMPDIR to a folder with more room", err)}
}
