package scanner

import (
	"math/bits"
	"sync"
)

// Small pieces take turns in the same memory, since to get it fresh takes a tenth of a quick search's time.
// A larger one gets its own, of exactly its size.
const largestIdleBits = 20

// idleBuffers has, in pool n, those with room for 2^n bytes.
var idleBuffers [largestIdleBits + 1]sync.Pool

// takeBuffer returns at least one byte. They are not zeroed.
func takeBuffer(size int64) []byte {
	pool := bits.Len64(uint64(size - 1))
	if pool > largestIdleBits {
		return make([]byte, size)
	}
	if idle, ok := idleBuffers[pool].Get().(*[]byte); ok {
		return (*idle)[:size]
	}
	return make([]byte, size, 1<<pool)
}

func releaseBuffer(buffer []byte) {
	if pool := bits.Len(uint(cap(buffer) - 1)); pool <= largestIdleBits {
		idleBuffers[pool].Put(&buffer)
	}
}
