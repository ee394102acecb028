package usage

import (
	"maps"
	"math/bits"

	"github.com/zeebo/xxh3"
)

// distinct counts different texts in bounded memory. It is exact up to keptHashes. Past that it keeps only the hashes
// that begin with some zero bits, each of which stands for so many others, and is usually within 5%.
type distinct struct {
	hashes   map[uint64]struct{}
	zeroBits int
}

const keptHashes = 2048

func (d *distinct) add(text string) {
	hash := xxh3.HashString(text)
	if bits.LeadingZeros64(hash) < d.zeroBits {
		return
	}
	if d.hashes == nil {
		d.hashes = map[uint64]struct{}{}
	}
	d.hashes[hash] = struct{}{}
	if len(d.hashes) > keptHashes {
		d.zeroBits++
		maps.DeleteFunc(d.hashes, func(hash uint64, _ struct{}) bool { return bits.LeadingZeros64(hash) < d.zeroBits })
	}
}

func (d *distinct) count() int64 { return int64(len(d.hashes)) << d.zeroBits }
