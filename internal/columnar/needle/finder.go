package needle

import (
	"bytes"
	"slices"
	"strings"
	"unicode/utf8"
)

// Finder passes over many texts at once, for the few that may have one of some needles. It is safe for concurrent use.
//
// It looks only for a piece of each needle, and so finds every text that has the needle, and some that do not.
// That includes a text in which a regular expression finds the needle in another letter case.
type Finder struct{ pieces []piece }

// piece is a run of bytes. If it may be in any letter case, it is ASCII.
type piece struct {
	text    []byte
	anyCase bool
}

// longestPiece bounds the work at each place where a piece may begin.
const longestPiece = 32

// mostNeedles is the number beyond which a pass for each would take longer than to test every text.
const mostNeedles = 32

// NewFinder returns nil if no text can be ruled out, or if there are too many needles.
func NewFinder(needles ...Needle) *Finder {
	if len(needles) > mostNeedles {
		return nil
	}
	f := &Finder{}
	for _, n := range needles {
		text := n.Text
		if n.AnyCase {
			text = longestASCII(text)
		}
		if text == "" {
			return nil
		}
		f.add(text[:min(len(text), longestPiece)], n.AnyCase)
		if n.InJSON {
			f.add(`\`, false)
		}
		for _, other := range []rune{DottedI, DotlessI, LongS, Kelvin} {
			if n.AnyCase && strings.ContainsRune(strings.ToLower(text), Fold(other)) {
				f.add(string(other), false)
			}
		}
	}
	if len(f.pieces) == 0 {
		return nil
	}
	return f
}

func (f *Finder) add(text string, anyCase bool) {
	if !slices.ContainsFunc(f.pieces, func(p piece) bool { return string(p.text) == text && p.anyCase == anyCase }) {
		f.pieces = append(f.pieces, piece{[]byte(text), anyCase})
	}
}

func longestASCII(text string) (longest string) {
	for run := range strings.FieldsFuncSeq(text, func(r rune) bool { return r >= utf8.RuneSelf }) {
		if len(run) > len(longest) {
			longest = run
		}
	}
	return longest
}

// Mark sets the places of the texts that may have a needle. Text i is data[offsets[i]:offsets[i+1]].
func (f *Finder) Mark(marks []bool, offsets []int32, data []byte) {
	if len(marks) == 0 {
		return
	}
	data = data[:offsets[len(marks)]]
	counts := sampleBytes(data[offsets[0]:])
	for _, p := range f.pieces {
		// The vectorised search for one byte is several times as fast as that for a string, if the byte is rare.
		at := p.rarest(counts)
		for _, b := range p.spellings(at) {
			p.mark(marks, offsets, data, at, b)
		}
	}
}

// sampleBytes counts the values of some bytes from all over the data.
func sampleBytes(data []byte) (counts [256]int32) {
	const places, run = 32, 64
	for start := 0; start < len(data); start += max(len(data)/places, run) {
		for _, b := range data[start:min(start+run, len(data))] {
			counts[b]++
		}
	}
	return counts
}

// rarest returns the place of one of the piece's bytes.
func (p piece) rarest(counts [256]int32) (place int) {
	least := int32(-1)
	for at := range p.text {
		var count int32
		for _, b := range p.spellings(at) {
			count += counts[b]
		}
		if least < 0 || count < least {
			place, least = at, count
		}
	}
	return place
}

func (p piece) spellings(at int) []byte {
	const caseBit = 'a' - 'A'
	if lower := p.text[at] | caseBit; p.anyCase && 'a' <= lower && lower <= 'z' {
		return []byte{lower, lower - caseBit}
	}
	return p.text[at : at+1]
}

// mark tries the piece wherever a byte stands, which is the piece's at some place.
func (p piece) mark(marks []bool, offsets []int32, data []byte, place int, b byte) {
	text, last := 0, len(data)-len(p.text)
	for start := int(offsets[0]); start <= last; start++ {
		skipped := bytes.IndexByte(data[start+place:last+place+1], b)
		if skipped < 0 {
			return
		}
		start += skipped
		if !p.is(data[start : start+len(p.text)]) {
			continue
		}
		for int(offsets[text+1]) <= start {
			text++
		}
		marks[text], start = true, int(offsets[text+1])-1
	}
}

func (p piece) is(found []byte) bool {
	if p.anyCase {
		return bytes.EqualFold(found, p.text)
	}
	return found[0] == p.text[0] && bytes.Equal(found, p.text)
}
