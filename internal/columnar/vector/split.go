package vector

import (
	"cmp"
	"slices"
	"sort"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
)

// Sample keeps the sort keys of a few of the rows that it is shown, in bounded memory.
// From them it makes a Splitter, for rows that are too many to sort at once.
type Sample struct {
	by    []string
	seen  int64
	bits  int // a row is kept if so many bits of the hash of its place are zero
	keys  []sampledKey
	texts map[string]string // so that each is held once
}

// sampledKey has a part for each column. Its place among all the rows breaks ties, as in Sort.
type sampledKey struct {
	parts []keyPart
	place int64
}

// keyPart is a cell's sort key, or its text.
type keyPart struct {
	number int64
	text   string
	isText bool
}

const maxSamples = 1 << 14

// NewSample starts a sample of rows that are to be sorted by the named columns, which each batch must have.
func NewSample(by []string) *Sample { return &Sample{by: by, texts: map[string]string{}} }

// Rows returns the number of rows that were added.
func (s *Sample) Rows() int64 { return s.seen }

// keeps picks by a hash, since every nth row of metrics may be of the same series.
func (s *Sample) keeps(place int64) bool {
	hash := uint64(place) * 0x9e3779b97f4a7c15
	return (hash^hash>>32)*0xd6e8feb86659fd93>>(64-s.bits) == 0
}

// Add samples some rows of a batch.
func (s *Sample) Add(batch arrow.RecordBatch, rows []int32) {
	var parts []func(row int) keyPart
	for _, name := range s.by {
		parts = append(parts, s.partsOf(Named(batch, name)))
	}
	for _, row := range rows {
		s.seen++
		if !s.keeps(s.seen) {
			continue
		}
		key := sampledKey{place: s.seen, parts: make([]keyPart, len(parts))}
		for i, part := range parts {
			key.parts[i] = part(int(row))
		}
		s.keys = append(s.keys, key)
		if len(s.keys) > maxSamples {
			s.bits++
			s.keys = slices.DeleteFunc(s.keys, func(key sampledKey) bool { return !s.keeps(key.place) })
		}
	}
}

func (s *Sample) partsOf(column arrow.Array) func(row int) keyPart {
	if !IsText(column) {
		keys := sortKeys(column)
		return func(row int) keyPart { return keyPart{number: keys[row]} }
	}
	var memo Memo[string]
	text := memo.Over(column, func(text string) string {
		kept, known := s.texts[text]
		if !known {
			kept = strings.Clone(text)
			s.texts[kept] = kept
		}
		return kept
	})
	return func(row int) keyPart {
		if column.IsNull(row) {
			return keyPart{number: nullKey}
		}
		return keyPart{text: text(row), isText: true}
	}
}

func (a sampledKey) compare(b sampledKey) int {
	byParts := slices.CompareFunc(a.parts, b.parts, func(a, b keyPart) int {
		return cmp.Or(cmp.Compare(a.number, b.number), strings.Compare(a.text, b.text))
	})
	return cmp.Or(byParts, cmp.Compare(a.place, b.place))
}

// Splitter puts rows in ranges, so that sorting each range by itself sorts them all.
// It must be shown the rows in the order in which its Sample was.
type Splitter struct {
	by     []string
	texts  []string  // those of the bounds, in order
	bounds [][]int64 // where each range but the first begins: the key of each column, and then the place
	seen   int64
}

// Splitter divides the sampled rows into this many ranges of about equal size, or into fewer if the rows are few.
func (s *Sample) Splitter(ranges int) *Splitter {
	slices.SortFunc(s.keys, sampledKey.compare)
	ranges = min(ranges, len(s.keys))
	splitter := &Splitter{by: s.by}
	var bounds []sampledKey
	for i := 1; i < ranges; i++ {
		bound := s.keys[i*len(s.keys)/ranges]
		bounds = append(bounds, bound)
		for _, part := range bound.parts {
			splitter.texts = append(splitter.texts, part.text)
		}
	}
	slices.Sort(splitter.texts)
	for _, bound := range bounds {
		var key []int64
		for _, part := range bound.parts {
			if part.isText {
				part.number = splitter.textKey(part.text)
			}
			key = append(key, part.number)
		}
		splitter.bounds = append(splitter.bounds, append(key, bound.place))
	}
	return splitter
}

// textKey gives a text a number that compares with the bounds' as the text does.
func (s *Splitter) textKey(text string) int64 {
	at, found := slices.BinarySearch(s.texts, text)
	if found {
		return int64(2*at + 1)
	}
	return int64(2 * at)
}

// Ranges returns the number of ranges.
func (s *Splitter) Ranges() int { return len(s.bounds) + 1 }

// Split appends each of the rows to its range's list. There is a list for each range.
func (s *Splitter) Split(batch arrow.RecordBatch, rows []int32, lists [][]int32) {
	var keys [][]int64
	for _, name := range s.by {
		column := Named(batch, name)
		if IsText(column) {
			var memo Memo[int64]
			keys = append(keys, keysBy(column, memo.Over(column, s.textKey)))
		} else {
			keys = append(keys, sortKeys(column))
		}
	}
	at := 0
	for _, row := range rows {
		s.seen++
		isBefore := func(bound int) bool {
			for i, key := range keys {
				if key[row] != s.bounds[bound][i] {
					return key[row] < s.bounds[bound][i]
				}
			}
			return s.seen < s.bounds[bound][len(keys)]
		}
		// A row is most often in the range of the one before.
		if at > 0 && isBefore(at-1) || at < len(s.bounds) && !isBefore(at) {
			at = sort.Search(len(s.bounds), isBefore)
		}
		lists[at] = append(lists[at], row)
	}
}
