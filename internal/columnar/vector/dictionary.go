package vector

import (
	"encoding/binary"
	"hash/maphash"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
)

var seed = maphash.MakeSeed()

// A dictionary counts its repeats when it reaches this many entries, and again at each doubling.
// If it has had fewer than one repeat for every eight entries, it stops looking for them.
const giveUpAt = 4096

// Dictionary numbers the distinct values of a string column.
type Dictionary struct {
	data    []byte
	offsets []int32  // entry i is data[offsets[i]:offsets[i+1]]
	slots   []uint64 // open addressing: 32 bits of hash, then id+1
	recent  recent
	repeats int
	unique  bool // it has stopped looking for repeats, so every value gets a new entry
	exact   bool // it never stops looking, so two ids are equal exactly when their values are
	binary  bool // need not be UTF-8
	owner   *Builder

	copiedFrom arrow.ArrayData // the dictionary of the rows that are being copied
	copied     []int32         // by its ids: ours plus 1, or 0 if the entry is not added yet
}

// Len returns the number of entries.
func (d *Dictionary) Len() int { return max(len(d.offsets)-1, 0) }

// Value returns an entry. It is valid until the builder is reset.
func (d *Dictionary) Value(id int32) string {
	return view(d.data[d.offsets[id]:d.offsets[id+1]])
}

func view(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// AddBytes is Add for text in a buffer that the caller will reuse.
func (d *Dictionary) AddBytes(b []byte) int32 { return d.Add(view(b)) }

// Add returns the id of a value, and copies the value if it is new.
// Only a new value is checked for invalid UTF-8.
func (d *Dictionary) Add(s string) int32 {
	p := fingerprintOf(s)
	if seen := d.recent.entryFor(p); seen.print == p && (len(s) <= wholeText || d.Value(seen.id) == s) {
		d.repeats++
		return seen.id
	}
	id, isValid := d.find(s)
	if !isValid { // It is never cached, so that each use of it is reported.
		d.owner.Replaced = true
		return d.Add(strings.ToValidUTF8(s, "\uFFFD"))
	}
	d.recent.put(p, id, len(d.offsets))
	return id
}

// AddLong is Add for a number's decimal digits. It prints only a number that it has not seen lately.
func (d *Dictionary) AddLong(n int64) int32 {
	p := fingerprint{first: uint64(n), kind: longKind}
	if seen := d.recent.entryFor(p); seen.print == p {
		d.repeats++
		return seen.id
	}
	var digits [20]byte
	id, _ := d.find(view(strconv.AppendInt(digits[:0], n, 10)))
	d.recent.put(p, id, len(d.offsets))
	return id
}

// AddHex is Add for the hex digits of 8 or 16 bytes that are an id. Such a value repeats soon or never,
// so one that was not seen lately gets a new entry without a search. It is not for a map's keys.
func (d *Dictionary) AddHex(raw []byte) int32 {
	p := fingerprint{first: binary.LittleEndian.Uint64(raw), kind: shortHexKind}
	if len(raw) > 8 {
		p.last, p.kind = binary.LittleEndian.Uint64(raw[8:]), longHexKind
	}
	if seen := d.recent.entryFor(p); seen.print == p {
		return seen.id
	}
	d.data = appendHex(d.data, p.first)
	if p.kind == longHexKind {
		d.data = appendHex(d.data, p.last)
	}
	id := d.endEntry(2 * len(raw))
	d.recent.put(p, id, len(d.offsets))
	return id
}

// appendHex appends the digits of a word's bytes, lowest byte first. It makes eight digits at a time.
func appendHex(b []byte, word uint64) []byte {
	const ones = 0x0101010101010101
	for _, x := range [2]uint64{word & math.MaxUint32, word >> 32} {
		x = (x | x<<16) & 0x0000ffff0000ffff
		x = (x | x<<8) & 0x00ff00ff00ff00ff
		nibbles := (x>>4 | x<<8) & (0x0f * ones)
		letters := (nibbles + 6*ones) >> 4 & ones
		b = binary.LittleEndian.AppendUint64(b, nibbles+'0'*ones+letters*('a'-'0'-10))
	}
	return b
}

// find looks a value up in the whole dictionary, and adds it if it is new and valid.
func (d *Dictionary) find(s string) (id int32, isValid bool) {
	var slot *uint64
	var hash uint64
	if !d.unique {
		if 2*len(d.offsets) >= len(d.slots) {
			d.grow()
		}
		hash = maphash.String(seed, s) >> 32
		mask := uint64(len(d.slots) - 1)
		for i := hash; ; i++ {
			slot = &d.slots[i&mask]
			if *slot == 0 {
				break
			}
			if id := int32(*slot) - 1; *slot>>32 == hash && d.Value(id) == s {
				d.repeats++
				return id, true
			}
		}
	}
	if !d.binary && !utf8.ValidString(s) {
		return 0, false
	}
	d.data = append(d.data, s...)
	id = d.endEntry(len(s))
	if slot != nil {
		n := int(id) + 1
		*slot = hash<<32 | uint64(n)
		d.owner.size += 20
		d.unique = n >= giveUpAt && n&(n-1) == 0 && d.repeats < n/8 && !d.exact
	}
	return id, true
}

// endEntry makes an entry of the last bytes of the data.
func (d *Dictionary) endEntry(length int) (id int32) {
	if len(d.offsets) == 0 {
		d.offsets = append(d.offsets, 0)
	}
	d.offsets = append(d.offsets, int32(len(d.data)))
	d.owner.size += length + 4
	return int32(len(d.offsets) - 2)
}

func (d *Dictionary) grow() {
	old := d.slots
	d.slots = make([]uint64, max(16, 2*len(old)))
	mask := uint64(len(d.slots) - 1)
	for _, slot := range old {
		if slot != 0 {
			i := slot >> 32
			for d.slots[i&mask] != 0 {
				i++
			}
			d.slots[i&mask] = slot
		}
	}
}

func (d *Dictionary) reset() {
	if len(d.slots) > 16*len(d.offsets)+keepSmall {
		d.slots = nil
	}
	clear(d.slots)
	d.copiedFrom = nil
	d.data, d.offsets = recycle(d.data), recycle(d.offsets)
	d.recent.reset()
	d.repeats, d.unique = 0, false
}

const keepSmall = 1 << 14

// recycle empties a slice for reuse, unless most of it was idle: otherwise each
// column would keep the size of its own worst moment.
func recycle[T any](s []T) []T {
	if cap(s) > 3*len(s)+keepSmall {
		return nil
	}
	return s[:0]
}
