// Package index tells which row groups of a data file may hold a word, or an entry of a map.
//
// It stores a Term for each, with the groups that have it. All that it knows of one term is in one page of a few KiB,
// whose place follows from the Layout, so a look-up is one read however large the file is.
// docs/reference/formats.md draws the format.
package index

import (
	"encoding/binary"
	"encoding/json"
	"hash/crc32"
	"math/bits"
	"slices"
)

// Columns are those whose terms an index has. It tells only in which of the two lists a term's column is.
// That keeps a word which is in many bodies from seeming to be in a column where few are, and costs no further page.
type Columns struct {
	Main  []string `json:"main,omitempty"`
	Other []string `json:"other,omitempty"`
}

// All names them.
func (c Columns) All() []string { return slices.Concat(c.Main, c.Other) }

// list is one of those two.
type list uint8

const (
	mainList list = iota
	otherList
)

func (c Columns) listOf(column string) (_ list, isCovered bool) {
	if slices.Contains(c.Main, column) {
		return mainList, true
	}
	return otherList, slices.Contains(c.Other, column)
}

// Layout describes one file's index. It is stored as JSON.
type Layout struct {
	Version int `json:"version"`
	Columns
	Groups int `json:"groups"`
	// Seed makes each file's fingerprints its own. Otherwise a rare word that shares one with a common word would
	// seem to be in every row group of every file.
	Seed uint32 `json:"seed"`
	Bits int    `json:"bits"`
	// Pages is a power of two. Each page covers an equal range of fingerprints, and has the same size.
	Pages    int   `json:"pages"`
	PageSize int64 `json:"pageSize"`
	LowBits  int   `json:"lowBits"`
	// Start is where the first page lies in the file, unless the layout has the pages itself.
	Start  int64  `json:"start,omitempty"`
	Inline []byte `json:"inline,omitempty"`
}

// fingerprint is a hash of a term. An index stores its first Bits.
type fingerprint uint32

// With leastBits, a look-up names one needless row group for each 33 million stored terms. A large file gets more bits,
// so that only about one look-up in eight makes a reader open it in vain.
const leastBits, mostBits, lookUpsPerError = 25, 28, 8

func bitsFor(terms uint64) int {
	return min(max(leastBits, bits.Len64(terms*lookUpsPerError)), mostBits)
}

// fingerprintOf flips one bit for the other list. It is the last that is always stored, so both are in one page.
func fingerprintOf(t Term, in list, seed uint32) fingerprint {
	return fingerprint(mix(mix(uint64(seed)<<32|uint64(t)))>>(64-mostBits)) ^ fingerprint(in)<<(mostBits-leastBits)
}

const (
	version = 1
	// These bound what a damaged layout can make a reader allocate.
	mostGroups, largestPage = 1 << 16, 4 << 20
	checksumSize            = 4
)

// Parse returns nil for what is not a sound layout of a known version, for a file of some size.
// Such a file is searched as if it had no index.
func Parse(text string, fileSize int64) *Layout {
	var l Layout
	if text == "" || json.Unmarshal([]byte(text), &l) != nil || l.Version != version {
		return nil
	}
	if l.Inline != nil {
		l.Start, fileSize = 0, int64(len(l.Inline))
	}
	isSound := 0 < l.Groups && l.Groups <= mostGroups && 0 <= l.LowBits && l.LowBits <= mostLowBits &&
		leastBits <= l.Bits && l.Bits <= mostBits &&
		0 < l.Pages && l.Pages < 1<<leastBits && bits.OnesCount(uint(l.Pages)) == 1 &&
		checksumSize <= l.PageSize && l.PageSize <= largestPage && 0 <= l.Start && l.Start <= fileSize-l.Size()
	if !isSound {
		return nil
	}
	return &l
}

// String returns what Parse takes. For nil it is empty.
func (l *Layout) String() string {
	if l == nil {
		return ""
	}
	text, _ := json.Marshal(l) // Texts and numbers always encode.
	return string(text)
}

// Size returns the bytes of all pages.
func (l *Layout) Size() int64 { return int64(l.Pages) * l.PageSize }

// Covers reports whether the index has a column's terms. The layout may be nil.
func (l *Layout) Covers(column string) bool {
	return l != nil && (slices.Contains(l.Main, column) || slices.Contains(l.Other, column))
}

// PageOf returns where the page of a term begins, in the file or in Inline.
func (l *Layout) PageOf(t Term) (start int64) { return l.Start + int64(l.pageNumber(t))*l.PageSize }

func (l *Layout) pageNumber(t Term) int {
	return int(l.stored(fingerprintOf(t, mainList, l.Seed)) / l.width())
}

func (l *Layout) stored(f fingerprint) uint64 { return uint64(f) >> (mostBits - l.Bits) }

// width is how many fingerprints a page covers.
func (l *Layout) width() uint64 { return 1 << l.Bits / uint64(l.Pages) }

// A page is a sorted sequence of numbers. Each group has a range of those, in which the first says that the group was
// not indexed, and each of the others stands for a fingerprint.
func (l *Layout) notIndexed(group int) uint64 { return uint64(group) * (l.width() + 1) }

func (l *Layout) numberOf(group int, f fingerprint) uint64 {
	return l.notIndexed(group) + 1 + l.stored(f)&(l.width()-1)
}

// checksum covers the layout's numbers and the page's own too, so that a page is never taken for another.
func (l *Layout) checksum(page int, codes []byte) uint32 {
	var numbers []byte
	for _, n := range []int{l.Groups, int(l.Seed), l.Bits, l.Pages, l.LowBits, page} {
		numbers = binary.LittleEndian.AppendUint32(numbers, uint32(n))
	}
	return crc32.Update(crc32.ChecksumIEEE(numbers), crc32.IEEETable, codes)
}

// seal puts a page's checksum in its place.
func (l *Layout) seal(page []byte, number int) {
	binary.LittleEndian.PutUint32(page, l.checksum(number, page[checksumSize:]))
}

// holders reads the page of a term, and tells for each group and list whether it may hold the term.
// If the page is damaged, they all may.
func (l *Layout) holders(page []byte, t Term) [][2]bool {
	codes := page[checksumSize:]
	if binary.LittleEndian.Uint32(page) != l.checksum(l.pageNumber(t), codes) {
		return slices.Repeat([][2]bool{{true, true}}, l.Groups)
	}
	holders, numbers := make([][2]bool, l.Groups), codeReader{data: codes, low: l.LowBits}
	ofMain, ofOther := fingerprintOf(t, mainList, l.Seed), fingerprintOf(t, otherList, l.Seed)
	number, more := numbers.next()
	has := func(wanted uint64) bool { // It must be asked in ascending order.
		if more && number < wanted {
			number, more = numbers.nextFrom(wanted)
		}
		return more && number == wanted
	}
	for group := range holders {
		inMain, inOther := l.numberOf(group, ofMain), l.numberOf(group, ofOther)
		switch {
		case has(l.notIndexed(group)):
			holders[group] = [2]bool{true, true}
		case inMain < inOther:
			holders[group][mainList] = has(inMain)
			holders[group][otherList] = has(inOther)
		default:
			holders[group][otherList] = has(inOther)
			holders[group][mainList] = has(inMain)
		}
	}
	return holders
}
