package ingest

import "sync"

// payloadBuffer holds a request's protobuf while its sender waits. Whoever needs that for longer must copy it.
type payloadBuffer struct{ bytes []byte }

var idlePayloads = sync.Pool{New: func() any { return &payloadBuffer{} }}

// smallPayload is the room, in bytes, up to which a buffer is always worth keeping.
const smallPayload = 256 << 10

// release keeps the buffer for reuse, unless most of it was idle. Otherwise each would grow to the largest request.
func (p *payloadBuffer) release() {
	if cap(p.bytes) <= 4*len(p.bytes)+smallPayload {
		idlePayloads.Put(p)
	}
}
