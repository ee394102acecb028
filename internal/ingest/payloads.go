package ingest

import (
	"math/bits"
	"sync"
)

// idlePayloads has, in pool n, the buffers with room for 2^n bytes. A larger request gets its own.
var idlePayloads [23]sync.Pool

// takePayloadBuffer returns room for a request's protobuf, for as long as its sender waits.
// Whoever needs the bytes for longer must copy them.
func takePayloadBuffer(size int) *[]byte {
	pool := bits.Len(uint(size - 1))
	if pool >= len(idlePayloads) {
		return new(make([]byte, size))
	}
	if idle, ok := idlePayloads[pool].Get().(*[]byte); ok {
		return idle
	}
	return new(make([]byte, 1<<pool))
}

func releasePayloadBuffer(buffer *[]byte) {
	if pool := bits.Len(uint(len(*buffer) - 1)); pool < len(idlePayloads) {
		idlePayloads[pool].Put(buffer)
	}
}
