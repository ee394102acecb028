package expr

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/index"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/needle"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
)

// search keeps nothing from one batch to the next, so any number of goroutines may test rows with it.
type search struct {
	column string
	finds  func(string) bool // nil passes each text that the finder marks
	finder *needle.Finder    // nil marks all
	// A row group with a match has all the terms of one of these. There are none if an index cannot tell.
	terms [][]index.Term
}

// Search holds where a search finds something in a column's string, in an item of its list, or in a value of its map.
func Search(column string, s needle.Search) Expr {
	e := &search{column: column, finds: s.Finds, finder: needle.NewFinder(s.Needles...)}
	if len(s.Needles) > mostLookUps {
		return e
	}
	for _, n := range s.Needles {
		terms := index.OfNeedle(n)
		if e.terms = append(e.terms, terms); len(terms) == 0 {
			e.terms = nil
			break
		}
	}
	return e
}

// Mentions holds at least where such a text has one of some needles.
// It spares an exact condition most rows, and must stand in an And with that.
func Mentions(column string, needles ...needle.Needle) Expr {
	return Search(column, needle.Search{Needles: needles})
}

// MentionsEntry is Mentions for an entry of a map that has one of some values.
// Its key may be any that has the same ASCII letters.
func MentionsEntry(column, key string, values ...string) Expr {
	e, isWanted := &search{column: column, finder: needle.NewFinder(needle.Wholes(values)...)}, map[string]bool{}
	e.finds = func(text string) bool { return isWanted[text] }
	for _, value := range values {
		isWanted[value] = true
		if len(values) <= mostLookUps {
			e.terms = append(e.terms, []index.Term{index.OfEntry(key, value)})
		}
	}
	return e
}

// MentionsKey is MentionsEntry for any value. Only an index can tell anything of it.
func MentionsKey(column, key string) Expr {
	return &search{column: column, terms: [][]index.Term{{index.OfKey(key)}}}
}

func (s *search) columns() []string { return []string{s.column} }
func (s *search) prunes() bool      { return s.terms != nil }

func (s *search) mayMatch(facts Facts) bool {
	return s.terms == nil || slices.ContainsFunc(s.terms, facts(s.column).mayHaveAll)
}

func (s *search) over(batch arrow.RecordBatch) RowTest {
	column := vector.Named(batch, s.column)
	cells := column
	switch nested := column.(type) {
	case *array.Map:
		cells = nested.Items()
	case *array.List:
		cells = nested.ListValues()
	}
	if !vector.IsText(cells) || cells.NullN() == cells.Len() {
		return nil
	}
	found := s.mark(cells)
	if !slices.Contains(found.marks, true) {
		return nil
	}
	if cells == column {
		return func(row int) bool { return found.isAmong(row, row+1) }
	}
	offsets := arrow.GetOffsets[int32](column.Data(), 1)
	return func(row int) bool {
		start, end := int(offsets[row]), int(offsets[row+1])
		return found.mayBeAmong(start, end) && found.isAmong(start, end) && column.IsValid(row)
	}
}

// markedCells are an array's cells, with a mark on each text that may pass. Each text is tested at most once.
type markedCells struct {
	arrow.Array
	finds func(string) bool
	// ids, if set, has each cell's place among the marks. Otherwise each cell has a mark of its own.
	ids             []int32
	marks, isTested []bool
}

// mark searches all the bytes of some texts, or of their dictionary, in one pass.
func (s *search) mark(cells arrow.Array) *markedCells {
	m, texts, finder := &markedCells{Array: cells, finds: s.finds}, cells, s.finder
	if shared, isShared := cells.(*array.Dictionary); isShared {
		const fewCells = 16
		if shared.Dictionary().Len() > fewCells*cells.Len() { // Many small batches share this dictionary.
			finder = nil
		} else {
			m.ids, texts = arrow.GetValues[int32](shared.Data(), 1), shared.Dictionary()
		}
	}
	m.marks, m.isTested = slices.Repeat([]bool{finder == nil}, texts.Len()), make([]bool, texts.Len())
	if finder != nil {
		offsets, data := vector.TextBuffers(texts)
		finder.Mark(m.marks, offsets, data)
	}
	return m
}

// mayBeAmong is a quicker isAmong, which goes by the marks alone.
func (m *markedCells) mayBeAmong(start, end int) bool {
	if m.ids == nil {
		return true
	}
	marks := m.marks
	for _, id := range m.ids[start:end] {
		if uint(id) < uint(len(marks)) && marks[id] {
			return true
		}
	}
	return false
}

// isAmong reports whether one of the cells from start up to end passes.
func (m *markedCells) isAmong(start, end int) bool {
	for i := start; i < end; i++ {
		at := i
		if m.ids != nil {
			at = int(m.ids[i])
		}
		// A null's id may be any number.
		if uint(at) >= uint(len(m.marks)) || !m.marks[at] || m.IsNull(i) {
			continue
		}
		if m.finds != nil && !m.isTested[at] {
			m.marks[at], m.isTested[at] = m.finds(vector.Text(m.Array, i)), true
		}
		if m.marks[at] {
			return true
		}
	}
	return false
}
