package vector

import (
	"encoding/binary"
	"math/bits"
	"unsafe"
)

// recent is a cache in front of a dictionary, small enough to stay in the processor's own. It knows a value by a
// few words, so a hit needs no hash of the whole text, and for most values no text at all.
type recent struct{ entries []recentEntry }

type recentEntry struct {
	print fingerprint
	id    int32
}

// fingerprint is the whole of a number, an id or a short text, and the two ends of a longer text.
type fingerprint struct {
	first, last uint64
	kind        int32 // one of those below, or else a text's length plus 1; zero in an empty entry
}

// The kinds of fingerprint that are not texts.
const (
	longKind = -1 - iota
	shortHexKind
	longHexKind
)

// wholeText is the length up to which a text is all in its fingerprint.
const wholeText = 16

// Most columns have only a few values, and so get only a few entries.
const fewRecent, manyRecent = 16, 256

func fingerprintOf(s string) fingerprint {
	b, n := unsafe.Slice(unsafe.StringData(s), len(s)), len(s)
	switch le := binary.LittleEndian; {
	case n >= 8:
		return fingerprint{le.Uint64(b), le.Uint64(b[n-8:]), int32(n + 1)}
	case n >= 4:
		return fingerprint{uint64(le.Uint32(b)), uint64(le.Uint32(b[n-4:])), int32(n + 1)}
	case n > 0:
		return fingerprint{uint64(b[0]) | uint64(b[n/2])<<8, uint64(b[n-1]), int32(n + 1)}
	}
	return fingerprint{kind: 1}
}

// entryFor returns the one entry that may hold a value. Values that collide only miss, so the hash needs no seed.
func (r *recent) entryFor(p fingerprint) *recentEntry {
	if len(r.entries) == 0 {
		r.entries = lengthen(r.entries, fewRecent)
	}
	high, low := bits.Mul64(p.first^0xd6e8feb86659fd93, (p.last+uint64(p.kind))^0x9e3779b97f4a7c15)
	return &r.entries[(high^low)>>20&uint64(len(r.entries)-1)]
}

// put notes the id of a value, in a dictionary that has so many.
func (r *recent) put(p fingerprint, id int32, values int) {
	if values > fewRecent/4 && len(r.entries) < manyRecent {
		r.entries = lengthen(r.entries[:0], manyRecent)
	}
	*r.entryFor(p) = recentEntry{p, id}
}

func (r *recent) reset() { r.entries = r.entries[:0] }
