package datafile

import (
	"encoding/binary"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/cespare/xxhash/v2"
)

// A Bloom filter is a header and a row of blocks, and one block decides on a value. Reading only
// that block costs 32 bytes, where arrow-go would read a filter of some hundred KiB.
const bloomBlockSize = 32

// bloomSalts are those of Parquet's split block Bloom filter, which is the only kind that the format has.
var bloomSalts = [8]uint32{
	0x47b6137b, 0x44974d91, 0x8824ad5b, 0xa2b7289d, 0x705495c7, 0x2df1424b, 0x9efc4947, 0x5c6bfb31,
}

// BloomBlock returns the bytes that tell whether a row group's string column may hold a value.
// It returns false if the column has no filter, or the footer does not give the filter's length.
func (r *Reader) BloomBlock(group RowGroup, column, value string) (Range, bool) {
	field := r.topLevel(column)
	if field == nil || !field.IsLeaf() || field.Field.Type.ID() != arrow.STRING {
		return Range{}, false
	}
	chunk := r.file.MetaData().RowGroups[group.index].Columns[field.ColIndex].MetaData
	start, length := chunk.GetBloomFilterOffset(), int64(chunk.GetBloomFilterLength())
	// The header is shorter than a block, so the length tells the size of both.
	header, blocks := length%bloomBlockSize, length/bloomBlockSize
	if start <= 0 || start > r.size-length || header <= 0 || blocks <= 0 {
		return Range{}, false
	}
	start += header + bloomBlockSize*int64(xxhash.Sum64String(value)>>32*uint64(blocks)>>32)
	return Range{start, start + bloomBlockSize}, true
}

// BloomLacks reads a value's BloomBlock, and reports whether it rules the value out.
func (r *Reader) BloomLacks(block Range, value string) (bool, error) {
	var words [bloomBlockSize]byte
	if _, err := r.source.ReadAt(words[:], block.Start); err != nil {
		return false, err
	}
	hash := uint32(xxhash.Sum64String(value))
	for i, salt := range bloomSalts {
		if binary.LittleEndian.Uint32(words[4*i:])&(1<<(hash*salt>>27)) == 0 {
			return true, nil
		}
	}
	return false, nil
}
