package journal

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"
)

const (
	magic         = "LHJOURNL"
	formatVersion = 1
	headerSize    = 48
	frameSize     = 20
)

var (
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
	le         = binary.LittleEndian

	errBadHeader = errors.New("damaged segment header")
)

func checksum(b []byte) uint32 { return crc32.Checksum(b, castagnoli) }

type header struct {
	id       [16]byte
	first    uint64
	previous uint64 // the last entry that counts in the segment before
}

func (h header) encode() []byte {
	b := le.AppendUint32([]byte(magic), formatVersion)
	b = append(b, h.id[:]...)
	b = le.AppendUint64(b, h.first)
	b = le.AppendUint64(b, h.previous)
	return le.AppendUint32(b, checksum(b))
}

func readHeader(r io.ReaderAt) (header, error) {
	var b [headerSize]byte
	if n, err := r.ReadAt(b[:], 0); n < headerSize && !errors.Is(err, io.EOF) {
		return header{}, err
	}
	if !bytes.HasPrefix(b[:], []byte(magic)) || checksum(b[:44]) != le.Uint32(b[44:]) {
		return header{}, errBadHeader
	}
	if version := le.Uint32(b[8:]); version != formatVersion {
		return header{}, fmt.Errorf("format version %d was written by a newer Lakehouse; upgrade to read it", version)
	}
	return header{id: [16]byte(b[12:]), first: le.Uint64(b[28:]), previous: le.Uint64(b[36:])}, nil
}

// frameSum is salted with the segment's first number, which senders cannot know,
// so that bytes inside a payload do not pass for a frame in the search after damage.
func frameSum(first uint64, frame []byte) uint32 {
	return crc32.Update(uint32(first), castagnoli, frame[:16])
}

func encodeFrame(frame *[frameSize]byte, first, number uint64, length, sum uint32) {
	le.PutUint64(frame[0:], number)
	le.PutUint32(frame[8:], length)
	le.PutUint32(frame[12:], sum)
	le.PutUint32(frame[16:], frameSum(first, frame[:]))
}

// scanner reads one segment's entries and steps over damage.
type scanner struct {
	file   io.ReaderAt
	first  uint64
	offset int64
	size   int64
	last   uint64 // the last number read
	data   []byte // the last payload read

	damaged bool // it stepped over bytes that were not a torn tail

	window      []byte
	windowStart int64
}

// newScanner starts at a segment's first entry. It may use the buffer's memory.
func newScanner(file io.ReaderAt, s segment, buffer []byte) scanner {
	return scanner{file: file, first: s.first, offset: headerSize, size: s.size, last: s.first - 1, window: buffer[:0]}
}

// peek returns the n bytes at offset, which lie within the segment.
func (s *scanner) peek(offset int64, n int) ([]byte, error) {
	if offset < s.windowStart || offset+int64(n) > s.windowStart+int64(len(s.window)) {
		length := int(min(int64(max(n, 64<<10)), s.size-offset))
		s.window = slices.Grow(s.window[:0], length)[:length]
		s.windowStart = offset
		if read, err := s.file.ReadAt(s.window, offset); read < length {
			s.window = s.window[:0]
			return nil, err
		}
	}
	return s.window[offset-s.windowStart:][:n], nil
}

// next reads the following entry. At the end it returns false, with offset at
// the start of the torn tail, if there is one.
func (s *scanner) next() (bool, error) {
	for s.offset+frameSize <= s.size {
		frame, err := s.peek(s.offset, frameSize)
		if err != nil {
			return false, err
		}
		number, length, sum := le.Uint64(frame), int64(le.Uint32(frame[8:])), le.Uint32(frame[12:])
		inRange := number > s.last && number-s.first <= uint64(s.size/frameSize)
		if !inRange || frameSum(s.first, frame) != le.Uint32(frame[16:]) {
			s.damaged = true
			s.offset++
			continue
		}
		if s.offset+frameSize+length > s.size {
			break
		}
		s.data, err = s.peek(s.offset+frameSize, int(length))
		if err != nil {
			return false, err
		}
		s.offset += frameSize + length
		if checksum(s.data) == sum {
			s.last = number
			return true, nil
		}
		s.damaged = true
	}
	return false, nil
}
