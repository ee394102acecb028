package encoding

import (
	"encoding/binary"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
)

// values decodes what follows the levels in a leaf's page.
func (d *Decoder) values(t arrow.DataType, c presence, l Leaf, page input) arrow.ArrayData {
	isText := t.ID() == arrow.STRING || t.ID() == arrow.BINARY
	if c.present == 0 {
		if len(d.zeros) < 8*c.count+8 {
			d.zeros = d.Scratch.Take(8*c.count + 8)
			clear(d.zeros)
		}
		if isText {
			return c.texts(t, textValues{offsets: arrow.GetData[int32](d.zeros)[:c.count+1]})
		}
		return c.array(t, d.zeros)
	}
	switch {
	case isText:
		return d.texts(t, c, l, page)
	case t.ID() == arrow.BOOL:
		expectOurs(l.Encoding == parquet.Encodings.Plain)
		return c.array(t, c.spreadBits(page.take((c.stored+7)/8)))
	case t.(arrow.FixedWidthDataType).BitWidth() == 32:
		expectOurs(l.Encoding == parquet.Encodings.Plain)
		numbers := takeNumbers[int32](d.Scratch, max(c.count, c.stored))
		for i := range c.stored {
			numbers[i] = int32(binary.LittleEndian.Uint32(page.take(4)))
		}
		return c.array(t, arrow.GetBytes(toCells(numbers, c)))
	}
	words := takeNumbers[int64](d.Scratch, max(c.count, c.stored))
	d.words(words[:c.stored], l, page)
	return c.array(t, arrow.GetBytes(toCells(words, c)))
}

// spread moves the values, which are at the front, to their cells.
func spread[T any](values []T, c presence) []T {
	var null T
	for from, to := c.present-1, c.count-1; from < to; to-- {
		if c.valid[to>>3]&(1<<(to&7)) == 0 {
			values[to] = null
			continue
		}
		values[to] = values[from]
		from--
	}
	return values
}

func (c presence) spreadBits(packed []byte) []byte {
	bits, next := make([]byte, (c.count+7)/8), 0
	for to := range c.count {
		if c.valid == nil || bitutil.BitIsSet(c.valid, to) {
			from := next
			if next++; c.places != nil {
				from = int(c.places[from])
			}
			bitutil.SetBitTo(bits, to, bitutil.BitIsSet(packed, from))
		}
	}
	return bits
}

func (d *Decoder) words(words []int64, l Leaf, page input) {
	switch l.Encoding {
	case parquet.Encodings.DeltaBinaryPacked:
		readDeltas(words, &page)
	case parquet.Encodings.RLEDict:
		ids, dictionary := takeNumbers[int32](d.Scratch, len(words)), input(l.Dictionary)
		readIndexes(ids, page, l.Entries)
		expect(l.Entries <= len(dictionary))
		entries := dictionary.take(8 * l.Entries)
		for i, id := range ids {
			words[i] = int64(binary.LittleEndian.Uint64(entries[8*id:]))
		}
	default:
		expectOurs(l.Encoding == parquet.Encodings.Plain)
		plain := page.take(8 * len(words))
		for i := range words {
			words[i] = int64(binary.LittleEndian.Uint64(plain[8*i:]))
		}
	}
}

func (d *Decoder) texts(t arrow.DataType, c presence, l Leaf, page input) arrow.ArrayData {
	switch l.Encoding {
	case parquet.Encodings.RLEDict:
		ids := takeNumbers[int32](d.Scratch, c.count)
		if c.places == nil {
			readIndexes(ids[:c.present], page, l.Entries)
		} else {
			pickIndexes(ids, page, l.Entries, c.places)
			l = pickEntries(l, ids[:c.present])
		}
		data := c.array(&arrow.DictionaryType{IndexType: vector.Integer, ValueType: t}, arrow.GetBytes(spread(ids, c)))
		expect(l.Entries <= len(l.Dictionary))
		entries := presence{count: l.Entries, present: l.Entries}
		data.SetDictionary(entries.texts(t, d.readPlainTexts(l.Dictionary, entries)))
		return data
	case parquet.Encodings.Plain:
		if c.places != nil {
			page = pickPlainTexts(page, c.places)
		}
		return c.texts(t, d.readPlainTexts(page, c))
	}
	expectOurs(l.Encoding == parquet.Encodings.DeltaLengthByteArray)
	lengths := takeNumbers[int64](d.Scratch, max(c.count, c.stored))
	readDeltas(lengths[:c.stored], &page)
	if c.places != nil {
		page = pickTexts(page, lengths, c.places)
	}
	offsets, end := takeNumbers[int32](d.Scratch, c.count+1), int64(0)
	offsets[0] = 0
	for i, length := range toCells(lengths, c) {
		end += length
		expect(length >= 0 && uint64(end) <= math.MaxInt32)
		offsets[i+1] = int32(end)
	}
	return c.texts(t, textValues{offsets, page.take(int(end))})
}

// readPlainTexts reads texts that each follow their length. It closes them up in the page's own memory.
func (d *Decoder) readPlainTexts(page input, c presence) textValues {
	texts := textValues{offsets: takeNumbers[int32](d.Scratch, c.count+1), data: page[:0]}
	texts.offsets[0] = 0
	for i := range c.count {
		if c.valid == nil || bitutil.BitIsSet(c.valid, i) {
			texts.data = append(texts.data, page.sized()...)
		}
		texts.offsets[i+1] = int32(len(texts.data))
	}
	return texts
}

func (c presence) texts(t arrow.DataType, texts textValues) *array.Data {
	offsets, data := memory.NewBufferBytes(arrow.GetBytes(texts.offsets)), memory.NewBufferBytes(texts.data)
	return array.NewData(t, c.count, []*memory.Buffer{c.validity(), offsets, data}, nil, c.count-c.present, 0)
}

// readIndexes is the reverse of appendIndexes.
func readIndexes(ids []int32, page input, entries int) {
	width := page.indexWidth()
	var greatest int32
	for len(ids) > 0 {
		count, isPacked := page.indexRun()
		if isPacked {
			part := ids[:min(count, len(ids))]
			greatest = max(greatest, widenIndexes(part, page.takePadded(count*width), width))
			ids = ids[len(part):]
			continue
		}
		expectOurs(count <= len(ids))
		id := int32(littleEndian(page.take(width)))
		fill(ids[:count], id)
		ids, greatest = ids[count:], max(greatest, id)
	}
	expect(int(greatest) < entries)
}

// indexWidth takes the number of bytes that each id of a page has.
func (in *input) indexWidth() int {
	bits := int(in.take(1)[0])
	expectOurs(bits == 8 || bits == 16 || bits == 24)
	return bits / 8
}

// indexRun takes the header of a run. So many packed ids follow it, or else the one that is repeated.
func (in *input) indexRun() (count int, isPacked bool) {
	header := in.uvarint()
	expectOurs(header > 1 && header < math.MaxInt32/32)
	if header&1 == 1 {
		return 8 * int(header>>1), true
	}
	return int(header >> 1), false
}

// widenIndexes reads ids of some bytes each, and returns the greatest.
func widenIndexes(ids []int32, packed []byte, width int) (greatest int32) {
	switch width {
	case 1:
		for i, id := range packed[:len(ids)] {
			ids[i], greatest = int32(id), max(greatest, int32(id))
		}
	case 2:
		for ; len(ids) >= 4 && len(packed) >= 8; ids, packed = ids[4:], packed[8:] {
			word := binary.LittleEndian.Uint64(packed)
			a, b, c, d := int32(uint16(word)), int32(uint16(word>>16)), int32(uint16(word>>32)), int32(word>>48)
			ids[0], ids[1], ids[2], ids[3], greatest = a, b, c, d, max(greatest, max(a, b), max(c, d))
		}
		for i := range ids {
			id := int32(binary.LittleEndian.Uint16(packed[2*i:]))
			ids[i], greatest = id, max(greatest, id)
		}
	default:
		for i := range ids {
			id := int32(littleEndian(packed[3*i : 3*i+3]))
			ids[i], greatest = id, max(greatest, id)
		}
	}
	return greatest
}

func littleEndian(b []byte) (n uint64) {
	for i, part := range b {
		n |= uint64(part) << (8 * i)
	}
	return n
}

// readDeltas is the reverse of appendDeltas.
func readDeltas(values []int64, page *input) {
	expectOurs(page.uvarint() == deltaBlock && page.uvarint() == deltaBlock/deltaMiniblock)
	expectOurs(page.uvarint() == uint64(len(values)))
	previous := page.varint()
	values[0], values = previous, values[1:]
	for len(values) > 0 {
		least := page.varint()
		for _, bits := range page.take(deltaBlock / deltaMiniblock) {
			if len(values) == 0 {
				break
			}
			expectOurs(bits%8 == 0 && bits <= 64)
			width, miniblock := int(bits/8), values[:min(deltaMiniblock, len(values))]
			var padded [8*deltaMiniblock + 8]byte // so that each delta can be read as a whole word
			copy(padded[:], page.takePadded(deltaMiniblock*width))
			mask := uint64(math.MaxUint64) >> (64 - bits)
			for i := range miniblock {
				previous += least + int64(binary.LittleEndian.Uint64(padded[i*width:])&mask)
				miniblock[i] = previous
			}
			values = values[len(miniblock):]
		}
	}
}
