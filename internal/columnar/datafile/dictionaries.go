package datafile

import (
	"encoding/binary"
	"errors"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/metadata"
)

// dictionary is the dictionary page of a column chunk that is read as a dictionary array.
//
// arrow-go can give such arrays, with two catches. It drops a page's repeated entries
// without renumbering the rows, and our writer may repeat an entry; so its dictionary is
// replaced with the page's own. And where a writer fell back to plain values part of the
// way through, it adds them to the dictionary, and copies all of that for each batch.
type dictionary struct {
	entries *array.Binary
	whole   bool            // every value of the chunk is among the entries
	typed   arrow.ArrayData // the entries in the column's type; every batch gets this same one
}

// readDictionary returns nil for a chunk that is better read as plain values.
func readDictionary(group *file.RowGroupReader, leaf int, rowsPerBatch int64) (*dictionary, error) {
	chunk, err := group.MetaData().ColumnChunk(leaf)
	if err != nil {
		return nil, err
	}
	if chunk.Type() != parquet.Types.ByteArray || !slices.ContainsFunc(chunk.Encodings(), usesDictionary) {
		return nil, nil
	}
	pages, err := group.GetColumnPageReader(leaf)
	if err != nil {
		return nil, err
	}
	defer pages.Close()
	if !pages.Next() {
		return nil, pages.Err()
	}
	page, ok := pages.Page().(*file.DictionaryPage)
	if !ok {
		return nil, nil
	}
	entries, err := decodeEntries(page)
	if err != nil {
		return nil, err
	}
	d := &dictionary{entries: entries, whole: onlyDictionaryPages(chunk)}
	batches := group.NumRows()/rowsPerBatch + 1
	if d.whole || d.worthCopying(chunk, batches) {
		return d, nil
	}
	return nil, nil
}

func usesDictionary(encoding parquet.Encoding) bool {
	return encoding == parquet.Encodings.RLEDict || encoding == parquet.Encodings.PlainDict
}

// onlyDictionaryPages is false too when the footer does not say.
func onlyDictionaryPages(chunk *metadata.ColumnChunkMetaData) bool {
	for _, pages := range chunk.EncodingStats() {
		if pages.PageType != file.PageTypeDictionaryPage && !usesDictionary(pages.Encoding) {
			return false
		}
	}
	return len(chunk.EncodingStats()) > 0
}

// worthCopying decides for a chunk that may hold plain values too. It weighs a copy of the
// whole chunk for each batch against a copy of the longest entry for each value.
func (d *dictionary) worthCopying(chunk *metadata.ColumnChunkMetaData, batches int64) bool {
	longest := 0
	for i := range d.entries.Len() {
		longest = max(longest, d.entries.ValueLen(i))
	}
	if int64(longest)*chunk.NumValues() <= batches*chunk.TotalUncompressedSize() {
		return false
	}
	// arrow-go's own dictionary will be used, which is right only if no entry repeats.
	distinct := map[string]bool{}
	for i := range d.entries.Len() {
		distinct[d.entries.ValueString(i)] = true
	}
	return len(distinct) == d.entries.Len()
}

// decodeEntries reads a page in which each value follows its length.
func decodeEntries(page *file.DictionaryPage) (*array.Binary, error) {
	data := page.Data()
	entries := array.NewBinaryBuilder(memory.DefaultAllocator, arrow.BinaryTypes.Binary)
	entries.ReserveData(len(data))
	for range page.NumValues() {
		if len(data) < 4 || int64(binary.LittleEndian.Uint32(data)) > int64(len(data)-4) {
			return nil, errors.New("damaged Parquet file: a dictionary is cut short")
		}
		end := 4 + binary.LittleEndian.Uint32(data)
		entries.Append(data[4:end])
		data = data[end:]
	}
	return entries.NewBinaryArray(), nil
}

// attach gives an array of the chunk its dictionary, and checks the numbers that point into it.
func (d *dictionary) attach(data *array.Data) error {
	if d.typed == nil {
		valueType := data.DataType().(*arrow.DictionaryType).ValueType
		d.typed = array.NewData(valueType, d.entries.Len(), d.entries.Data().Buffers(), nil, 0, 0)
	}
	// arrow-go gives an empty array no dictionary at all.
	if d.whole || data.Len() == 0 {
		data.SetDictionary(d.typed)
	}
	cells := array.NewDictionaryData(data)
	entries := uint32(data.Dictionary().Len())
	for i, id := range arrow.GetValues[int32](data, 1) {
		if uint32(id) >= entries && cells.IsValid(i) {
			return errors.New("damaged Parquet file: a value is not in its column's dictionary")
		}
	}
	return nil
}

// attachDictionaries returns a batch's columns with their dictionaries, which are listed by leaf.
func attachDictionaries(batch arrow.RecordBatch, byLeaf []*dictionary) ([]arrow.Array, error) {
	var columns []arrow.Array
	for _, column := range batch.Columns() {
		for _, leaf := range leavesOf(column.Data()) {
			if leaf.DataType().ID() == arrow.DICTIONARY {
				if err := byLeaf[0].attach(leaf); err != nil {
					return nil, err
				}
			}
			byLeaf = byLeaf[1:]
		}
		columns = append(columns, array.MakeFromData(column.Data()))
	}
	return columns, nil
}

func leavesOf(data arrow.ArrayData) []*array.Data {
	if len(data.Children()) == 0 {
		return []*array.Data{data.(*array.Data)}
	}
	var leaves []*array.Data
	for _, child := range data.Children() {
		leaves = append(leaves, leavesOf(child)...)
	}
	return leaves
}
