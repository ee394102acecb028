package datafile

import (
	"sync"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// scratch is the memory of one row group's decoded pages, which the next group takes over.
// Getting fresh memory for each would take a third of a search's time.
type scratch struct {
	slab []byte
	// used may pass the slab's size. What did not fit was allocated by itself.
	used int
}

var idleScratch = sync.Pool{New: func() any { return &scratch{} }}

// largestScratch keeps a few huge row groups from leaving their memory behind.
const largestScratch = 16 << 20

// release ends the use of all that it has given, and makes room for as much next time.
func (s *scratch) release() {
	if len(s.slab) < s.used && s.used <= largestScratch {
		s.slab = make([]byte, s.used+s.used/4)
	}
	s.used = 0
	idleScratch.Put(s)
}

// take returns bytes that are not zeroed. The scratch may be nil.
func (s *scratch) take(size int) []byte {
	if s == nil {
		return make([]byte, size)
	}
	const slack = 64 // keeps numbers aligned, and lets zstd copy in wide steps
	start := s.used
	if s.used += size/slack*slack + 2*slack; s.used > len(s.slab) {
		return make([]byte, size)
	}
	return s.slab[start : start+size : s.used]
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
