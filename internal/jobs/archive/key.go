package archive

import (
	"encoding/binary"
	"strings"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
)

// key is a group's parts. Keys that begin with the same parts sort together.
// A text is its length and then its bytes; a long one has its number in place of the bytes, if it got one.
type key struct {
	bytes []byte
	long  *longTexts
}

func (k key) text(s string) key {
	k.bytes = binary.AppendUvarint(k.bytes, uint64(len(s)))
	if len(s) >= vector.LongText {
		number := k.long.seen.Get(s, k.long.number)
		k.bytes = binary.AppendUvarint(k.bytes, uint64(number))
		if number != unnumbered {
			return k
		}
	}
	k.bytes = append(k.bytes, s...)
	return k
}

func (k key) number(n int64) key {
	k.bytes = binary.BigEndian.AppendUint64(k.bytes, uint64(n))
	return k
}

// keyReader takes a key apart again.
type keyReader struct {
	left string
	long *longTexts
}

func (k *keyReader) take(n int) string {
	taken := k.left[:n]
	k.left = k.left[n:]
	return taken
}

func (k *keyReader) uvarint() int {
	n, size := binary.Uvarint([]byte(k.left[:min(len(k.left), binary.MaxVarintLen64)]))
	k.take(size)
	return int(n)
}

func (k *keyReader) text() string {
	length := k.uvarint()
	if length >= vector.LongText {
		if number := k.uvarint(); number != unnumbered {
			return k.long.texts[number-1]
		}
	}
	return k.take(length)
}

func (k *keyReader) number() int64 { return int64(binary.BigEndian.Uint64([]byte(k.take(8)))) }

// longTexts numbers long texts from 1, so that one which is in many keys is held once.
type longTexts struct {
	texts   []string
	numbers map[string]int
	size    int
	seen    vector.LongTexts[int]
}

const (
	// Past this budget, new texts stay in their keys, which can spill to disk.
	longTextBudget = 64 << 20
	unnumbered     = 0
)

// number always gives the same answer for a text, since the room that is left only shrinks.
func (l *longTexts) number(text string) int {
	number := l.numbers[text]
	if number != unnumbered || l.size+len(text) > longTextBudget {
		return number
	}
	if l.numbers == nil {
		l.numbers = map[string]int{}
	}
	text = strings.Clone(text)
	l.texts = append(l.texts, text)
	l.numbers[text] = len(l.texts)
	l.size += len(text)
	return len(l.texts)
}
