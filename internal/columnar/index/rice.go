package index

import (
	"encoding/binary"
	"math/bits"
)

// A sorted sequence of numbers is stored as Rice codes of its gaps. Of each gap, all but the low bits come first, as so
// many zeros and then a one. The low bits follow. Bits fill each byte from its least significant one.

// lowBitsFor returns the number of low bits with which some numbers below a limit take the least room.
func lowBitsFor(count, limit uint64) (low int) {
	for low < mostLowBits && codedBits(count, limit, low+1) < codedBits(count, limit, low) {
		low++
	}
	return low
}

const mostLowBits = 32

// codedBits is the most that some numbers below a limit can take.
func codedBits(count, limit uint64, low int) uint64 { return count*uint64(low+1) + limit>>low }

// codeWriter sets bits in zeroed bytes, which must reach eight bytes past the last code.
type codeWriter struct {
	data     []byte
	low      int
	at, last uint64
}

func (w *codeWriter) add(number uint64) {
	gap := number - w.last
	w.at += gap >> w.low
	code, word := gap&(1<<w.low-1)<<1|1, w.data[w.at/8:]
	binary.LittleEndian.PutUint64(word, binary.LittleEndian.Uint64(word)|code<<(w.at%8))
	w.at, w.last = w.at+uint64(w.low)+1, number
}

// codeReader gives the numbers back. The sequence ends where only zeros are left.
type codeReader struct {
	data     []byte
	low      int
	at, last uint64
}

// nextFrom passes over the numbers below a least one. A look-up spends its time here, so it takes all the codes
// that lie within a word from one load.
func (r *codeReader) nextFrom(least uint64) (number uint64, ok bool) {
	low, mask := uint64(r.low)&63, uint64(1)<<r.low-1
	for {
		word, left, last := r.peek(), uint64(peekedBits), r.last
		for {
			zeros := uint64(bits.TrailingZeros64(word))
			size := zeros + 1 + low
			if size > left {
				break
			}
			last += zeros<<low | word>>((zeros+1)&63)&mask
			if word, left = word>>(size&63), left-size; last >= least {
				r.at, r.last = r.at+peekedBits-left, last
				return last, true
			}
		}
		r.at, r.last = r.at+peekedBits-left, last
		if left < peekedBits {
			continue
		}
		if number, ok = r.next(); !ok || number >= least {
			return number, ok
		}
	}
}

func (r *codeReader) next() (number uint64, ok bool) {
	var high uint64
	word := r.peek()
	for ; word == 0; word = r.peek() {
		if r.at >= 8*uint64(len(r.data)) {
			return 0, false
		}
		high, r.at = high+peekedBits, r.at+peekedBits
	}
	zeros := uint64(bits.TrailingZeros64(word))
	r.at += zeros + 1
	r.last += (high+zeros)<<r.low | r.peek()&(1<<r.low-1)
	r.at += uint64(r.low)
	return r.last, true
}

const peekedBits = 56

// peek returns the next peekedBits, with zeros past the end.
func (r *codeReader) peek() uint64 {
	rest := r.data[min(r.at/8, uint64(len(r.data))):]
	if len(rest) < 8 {
		var padded [8]byte
		copy(padded[:], rest)
		rest = padded[:]
	}
	return binary.LittleEndian.Uint64(rest) >> (r.at % 8) & (1<<peekedBits - 1)
}
