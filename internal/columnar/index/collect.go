package index

import (
	"cmp"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/needle"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
)

// CanCover reports a type that an index can have the terms of: a string, a list of them, or a map of them.
func CanCover(t arrow.DataType) bool {
	return slices.ContainsFunc([]arrow.DataType{vector.String, vector.ListOf(vector.String), vector.StringMap},
		func(known arrow.DataType) bool { return arrow.TypeEqual(t, known) })
}

// Group collects the terms of one row group.
type Group struct {
	columns Columns
	most    int
	list    list   // of the column that is being added
	terms   []Term // in no order, and some more than once; the last bit of each is its list
	isUnfit bool   // the group is not indexed, and so may hold anything

	// recent has, plus one, the last term that fell in each slot. It keeps most repeats out of terms.
	recent [1 << 12]uint64
	ofText []Term
}

// NewGroup begins a group. One that has more than so many terms is not indexed.
func NewGroup(columns Columns, most int) *Group { return &Group{columns: columns, most: most} }

// Add takes the terms of some rows of a batch. CanCover must accept the types of the group's columns.
func (g *Group) Add(batch arrow.RecordBatch, rows []int32) {
	for i, column := range batch.Columns() {
		if in, isCovered := g.columns.listOf(batch.ColumnName(i)); isCovered && column.NullN() < column.Len() {
			g.list = in
			g.addColumn(column, rows)
		}
	}
}

func (g *Group) addColumn(column arrow.Array, rows []int32) {
	addCell := g.overCells(column)
	for _, row := range rows {
		if g.isUnfit {
			return
		}
		if column.IsValid(int(row)) {
			addCell(int(row))
		}
	}
}

// overCells returns the function that takes a cell which is not null. It reads each entry of a dictionary once.
func (g *Group) overCells(column arrow.Array) func(i int) {
	var keys, values vector.Memo[uint64]
	addText := func(text string) uint64 {
		g.addText(text)
		return 0
	}
	switch column := column.(type) {
	case *array.Map:
		keyAt := keys.OverNullable(column.Keys(), func(key string) uint64 {
			g.add(OfKey(key))
			return keyHash(key)
		})
		valueAt := values.OverNullable(column.Items(), func(text string) uint64 {
			g.addText(text)
			return valueHash(text)
		})
		return eachItem(column, func(i int) { g.add(entryTerm(keyAt(i), valueAt(i))) })
	case *array.List:
		itemAt := values.OverNullable(column.ListValues(), addText)
		return eachItem(column, func(i int) { itemAt(i) })
	}
	cellAt := values.Over(column, addText)
	return func(i int) { cellAt(i) }
}

func eachItem(column array.ListLike, add func(i int)) func(row int) {
	return func(row int) {
		for i, end := column.ValueOffsets(row); i < end; i++ {
			add(int(i))
		}
	}
}

// addText takes the terms of each spelling in which a needle may be found.
func (g *Group) addText(text string) {
	g.addInEachCase(text)
	if strings.Contains(text, `\`) {
		g.addInEachCase(needle.Unescape(text))
	}
}

// addInEachCase allows for the four characters that are ASCII letters in another case, and so move the ends of words.
func (g *Group) addInEachCase(text string) {
	switch isASCII := g.addWords(text); {
	case isASCII:
	case strings.ContainsRune(text, needle.LongS), strings.ContainsRune(text, needle.Kelvin):
		g.isUnfit = true // To a regular expression, each of these rare ones is inside a word or not, as suits it.
	case strings.ContainsRune(text, needle.DottedI), strings.ContainsRune(text, needle.DotlessI):
		g.addWords(string(needle.AppendFolded(nil, text)))
	}
}

func (g *Group) addWords(text string) (isASCII bool) {
	g.ofText, isASCII = appendTerms(g.ofText[:0], text)
	for _, t := range g.ofText {
		g.add(t)
	}
	return isASCII
}

func (g *Group) add(t Term) {
	t |= Term(g.list)
	slot := &g.recent[int(t>>1)%len(g.recent)]
	if *slot == uint64(t)+1 || g.isUnfit {
		return
	}
	*slot, g.terms = uint64(t)+1, append(g.terms, t)
	if len(g.terms) > 2*g.most {
		g.terms = distinct(g.terms)
		g.isUnfit = len(g.terms) > g.most
	}
}

// fingerprints returns each once, in order. It returns false if the group is not to be indexed.
func (g *Group) fingerprints(seed uint32) (all []fingerprint, isFit bool) {
	all = make([]fingerprint, len(g.terms))
	for i, t := range g.terms {
		all[i] = fingerprintOf(t&^1, list(t&1), seed)
	}
	all = distinct(all)
	return all, !g.isUnfit && len(all) <= g.most
}

func distinct[T cmp.Ordered](values []T) []T {
	slices.Sort(values)
	return slices.Compact(values)
}
