package attribute

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rows"
)

// Visit receives an attribute. The texts may share a batch's memory.
type Visit func(key, value string)

// Reader reads the attributes of one column. Keep it from batch to batch. It is for one goroutine.
type Reader struct {
	Column
	// Keys, if set, are the only ones of interest. Others may be visited too.
	Keys []string
	// Copies makes the texts of a map outlast their batch. Rows that share a text in a dictionary share its copy.
	Copies bool

	parsed       vector.Memo[List]
	keys, values vector.Memo[string]
}

// NewReaders returns a reader for each column.
func NewReaders(columns []Column, keys ...string) []*Reader {
	readers := make([]*Reader, len(columns))
	for i, c := range columns {
		readers[i] = &Reader{Column: c, Keys: keys}
	}
	return readers
}

// Over returns a function that visits the attributes of a row. It is valid until the next call.
func (r *Reader) Over(batch arrow.RecordBatch) func(row int, visit Visit) {
	column := vector.Named(batch, r.Name)
	if column == nil || column.NullN() == column.Len() {
		return func(int, Visit) {}
	}
	each := r.overCells(column)
	return func(row int, visit Visit) {
		if column.IsValid(row) {
			each(row, visit)
		}
	}
}

func (r *Reader) overCells(column arrow.Array) func(row int, visit Visit) {
	switch column := column.(type) {
	case *array.Map:
		key, value := r.texts(&r.keys, column.Keys()), r.texts(&r.values, column.Items())
		return func(row int, visit Visit) {
			for at, end := column.ValueOffsets(row); at < end; at++ {
				visit(key(int(at)), value(int(at)))
			}
		}
	case *array.List:
		items := column.ListValues()
		each := r.overCells(items)
		return func(row int, visit Visit) {
			for at, end := column.ValueOffsets(row); at < end; at++ {
				if items.IsValid(int(at)) {
					each(int(at), visit)
				}
			}
		}
	}
	if r.Form == Single {
		return func(row int, visit Visit) { visit(r.Key, CellText(vector.Value(column, row))) }
	}
	pairsOf := r.parsed.Over(column, r.parse)
	return func(row int, visit Visit) {
		for _, p := range pairsOf(row) {
			visit(p.Key, p.Value)
		}
	}
}

func (r *Reader) texts(copies *vector.Memo[string], cells arrow.Array) func(i int) string {
	if r.Copies {
		return copies.OverNullable(cells, strings.Clone)
	}
	return func(i int) string { return vector.Text(cells, i) }
}

// CellText returns the text of the attribute that a typed cell holds.
func CellText(value any) string {
	switch value := value.(type) {
	case string:
		return value
	case time.Time:
		return value.UTC().Format(time.RFC3339Nano)
	}
	return fmt.Sprint(value)
}

// Converts reports whether the column may change a value's text, as a long does with "200.0".
func (c Column) Converts() bool { return c.Form == Single && c.Type.ID() != arrow.STRING }

// TextOf returns the text that a Reader gives for a value once the column has stored it.
func (c Column) TextOf(value string) (_ string, fits bool) {
	if !c.Converts() {
		return value, true
	}
	word, fits := rows.Value{Kind: rows.Text, Text: value}.Convert(c.Type.ID())
	switch c.Type.ID() {
	case arrow.INT64:
		return CellText(word), fits
	case arrow.FLOAT64:
		return CellText(math.Float64frombits(uint64(word))), fits
	case arrow.BOOL:
		return CellText(word != 0), fits
	case arrow.TIMESTAMP:
		return CellText(time.UnixMicro(word)), fits
	}
	return value, true
}

func (r *Reader) parse(text string) List {
	if r.Form == Hidden {
		_, _, text = rows.SplitRestore(text)
	}
	// JSON spells a key as it is, unless it escapes something.
	inText := func(key string) bool { return strings.Contains(text, key) }
	if text == "" || r.Keys != nil && !slices.ContainsFunc(r.Keys, inText) && !inText(`\`) {
		return nil
	}
	switch r.Form {
	case Object:
		return Parse([]byte(text))
	case Hidden:
		return hiddenPairs(text)
	}
	return appendNested(nil, []byte(text))
}

// appendNested adds the attributes of an event, a link, an exemplar or a whole record, or of an array of them.
func appendNested(pairs List, text []byte) List {
	var items []json.RawMessage
	if bytes.HasPrefix(text, []byte("[")) && json.Unmarshal(text, &items) == nil {
		for _, item := range items {
			pairs = appendNested(pairs, item)
		}
		return pairs
	}
	var parts struct{ Resource, Attributes, Metadata, Events, Links json.RawMessage }
	if len(text) == 0 || json.Unmarshal(text, &parts) != nil {
		return pairs
	}
	for _, object := range []json.RawMessage{parts.Resource, parts.Attributes, parts.Metadata} {
		if len(object) > 0 {
			pairs = append(pairs, Parse(object)...)
		}
	}
	return appendNested(appendNested(pairs, parts.Events), parts.Links)
}

func hiddenPairs(text string) (pairs List) {
	hidden, _ := rows.ParseHidden(text)
	for _, h := range hidden {
		pairs = append(pairs, Pair{h.Key, h.Text})
	}
	return pairs
}
