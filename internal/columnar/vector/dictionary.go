package vector

import (
	"hash/maphash"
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
	data     []byte
	offsets  []int32  // entry i is data[offsets[i]:offsets[i+1]]
	slots    []uint64 // open addressing: 32 bits of hash, then id+1
	follower []int32  // by id: the entry that came after it last time
	last     int32
	repeats  int
	unique   bool // it has stopped looking for repeats, so every value gets a new entry
	exact    bool // it never stops looking, so two ids are equal exactly when their values are
	binary   bool // need not be UTF-8
	owner    *Builder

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
	// Values tend to repeat in the same order. So first try the entry that came after
	// the previous value last time, which takes no hashing.
	if int(d.last) < len(d.follower) {
		if guess := d.follower[d.last]; d.Value(guess) == s {
			d.last = guess
			d.repeats++
			return guess
		}
	}
	id := d.find(s)
	if !d.unique {
		if int(id) == len(d.follower) {
			d.follower = append(d.follower, id)
		}
		d.follower[d.last] = id
	}
	d.last = id
	return id
}

func (d *Dictionary) find(s string) int32 {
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
				return id
			}
		}
	}
	if !d.binary && !utf8.ValidString(s) {
		d.owner.Replaced = true
		return d.find(strings.ToValidUTF8(s, "\uFFFD"))
	}
	if len(d.offsets) == 0 {
		d.offsets = append(d.offsets, 0)
	}
	d.data = append(d.data, s...)
	d.offsets = append(d.offsets, int32(len(d.data)))
	n := len(d.offsets) - 1
	d.owner.size += len(s) + 4
	if slot != nil {
		*slot = hash<<32 | uint64(n)
		d.owner.size += 20
		d.unique = n >= giveUpAt && n&(n-1) == 0 && d.repeats < n/8 && !d.exact
	}
	return int32(n - 1)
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
	d.data, d.offsets, d.follower = recycle(d.data), recycle(d.offsets), recycle(d.follower)
	d.last, d.repeats = 0, 0
	d.unique = false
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
