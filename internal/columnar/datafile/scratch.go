package datafile

import (
	"slices"
	"sync"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// scratch is the memory of one row group's decoded pages, which the next group takes over.
// Getting fresh memory for each would take a third of a search's time.
type scratch struct {
	// The length of each block is how much of it is taken. A larger group adds blocks, and keeps the others.
	blocks [][]byte
}

var idleScratch = sync.Pool{New: func() any { return &scratch{} }}

// largestScratch keeps a few huge row groups from leaving their memory behind.
const leastBlock, largestScratch = 1 << 20, 16 << 20

// release ends the use of all that it has given.
func (s *scratch) release() {
	kept, size := s.blocks[:0], 0
	for _, block := range s.blocks {
		if size+cap(block) <= largestScratch {
			kept, size = append(kept, block[:0]), size+cap(block)
		}
	}
	clear(s.blocks[len(kept):])
	s.blocks = kept
	idleScratch.Put(s)
}

// take returns bytes that are not zeroed. The scratch may be nil.
func (s *scratch) take(size int) []byte {
	if s == nil {
		return make([]byte, size)
	}
	const slack = 64 // keeps numbers aligned, and lets zstd copy in wide steps
	room := size/slack*slack + 2*slack
	at := slices.IndexFunc(s.blocks, func(block []byte) bool { return cap(block)-len(block) >= room })
	if at < 0 {
		at, s.blocks = len(s.blocks), append(s.blocks, make([]byte, 0, max(room+room/4, leastBlock)))
	}
	start := len(s.blocks[at])
	s.blocks[at] = s.blocks[at][:start+room]
	return s.blocks[at][start : start+size : start+room]
}

// takeBits returns so many bits that are not set.
func (s *scratch) takeBits(count int) []byte {
	bits := s.take((count + 7) / 8)
	clear(bits)
	return bits
}

// takeNumbers is take for whole numbers.
func takeNumbers[T int32 | int64](s *scratch, count int) []T {
	if s == nil {
		return make([]T, count)
	}
	return arrow.GetData[T](s.take(count * int(unsafe.Sizeof(T(0)))))[:count]
}

// pageMemory gives arrow-go the buffers for pages, from a scratch while it has one.
type pageMemory struct{ scratch *scratch }

func (m *pageMemory) Allocate(size int) []byte {
	if m.scratch == nil {
		return memory.DefaultAllocator.Allocate(size)
	}
	return m.scratch.take(size)
}

func (m *pageMemory) Reallocate(size int, old []byte) []byte {
	grown := m.Allocate(size)
	copy(grown, old)
	return grown
}

func (*pageMemory) Free([]byte) {}
