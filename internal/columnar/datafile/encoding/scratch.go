package encoding

import (
	"slices"
	"sync"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
)

// Scratch is the memory of one row group's decoded pages, which the next group takes over.
// Getting fresh memory for each would take a third of a search's time.
type Scratch struct {
	// The length of each block is how much of it is taken. A larger group adds blocks, and keeps the others.
	blocks [][]byte
}

var idleScratch = sync.Pool{New: func() any { return &Scratch{} }}

// largestScratch keeps a few huge row groups from leaving their memory behind.
const leastBlock, largestScratch = 1 << 20, 16 << 20

// TakeScratch returns an empty one. Release it afterwards.
func TakeScratch() *Scratch { return idleScratch.Get().(*Scratch) }

// Release ends the use of all that it has given.
func (s *Scratch) Release() {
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

// Take returns bytes that are not zeroed. The scratch may be nil.
func (s *Scratch) Take(size int) []byte {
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
func (s *Scratch) takeBits(count int) []byte {
	bits := s.Take((count + 7) / 8)
	clear(bits)
	return bits
}

// takeNumbers is Take for whole numbers.
func takeNumbers[T int32 | int64](s *Scratch, count int) []T {
	if s == nil {
		return make([]T, count)
	}
	return arrow.GetData[T](s.Take(count * int(unsafe.Sizeof(T(0)))))[:count]
}
