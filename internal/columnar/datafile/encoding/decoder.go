package encoding

import (
	"encoding/binary"
	"errors"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
)

// Decoder is the reverse of Encoder: it turns leaves into a column. It knows only the encodings that the Encoder
// writes. The zero Decoder is ready for one row group.
type Decoder struct {
	// Scratch, if set, gives the columns their memory.
	Scratch *Scratch

	zeros  []byte  // backs every column that is null throughout
	picked []int32 // if set, the only rows whose cells are wanted, in order
}

// MaxLevels bounds the levels of a leaf. Each that we write is within it.
const MaxLevels = 16 << 20

var (
	// ErrOther means that a page may be sound, but needs a general decoder.
	ErrOther = errors.New("the page is not encoded as we write it")
	// ErrDamaged means that no decoder could read a page.
	ErrDamaged = errors.New("damaged Parquet file: a page's content does not match its sizes")
)

// Column decodes a column that has so many rows. It takes over the leaves' bytes, and changes them.
func (d *Decoder) Column(t arrow.DataType, rows int, leaves []Leaf) (_ arrow.Array, err error) {
	defer catchRefusal(&err)
	return array.MakeFromData(d.column(t, rows, leaves)), nil
}

// refusal unwinds the decoder, which spares its inner loops an error to return.
type refusal struct{ err error }

// catchRefusal turns a refusal into its error. Any other panic goes on.
func catchRefusal(err *error) {
	switch cause := recover().(type) {
	case nil:
	case refusal:
		*err = cause.err
	default:
		panic(cause)
	}
}

// expect checks what holds for every sound page.
func expect(holds bool) {
	if !holds {
		panic(refusal{ErrDamaged})
	}
}

// expectOurs checks what holds for our encoder's pages, and need not for another writer's.
func expectOurs(holds bool) {
	if !holds {
		panic(refusal{ErrOther})
	}
}

// input is the rest of a page.
type input []byte

func (in *input) take(n int) []byte {
	expect(uint(n) <= uint(len(*in)))
	taken := (*in)[:n:len(*in)]
	*in = (*in)[n:]
	return taken
}

// takePadded takes a block that we pad to its full size. Some writers cut a page's last block short.
func (in *input) takePadded(n int) []byte {
	expectOurs(n <= len(*in))
	return in.take(n)
}

func (in *input) uvarint() uint64 {
	n, size := binary.Uvarint(*in)
	expect(size > 0)
	*in = (*in)[size:]
	return n
}

func (in *input) varint() int64 {
	n := in.uvarint()
	return int64(n>>1) ^ -int64(n&1)
}

// sized takes bytes that follow their length.
func (in *input) sized() input { return in.take(int(binary.LittleEndian.Uint32(in.take(4)))) }

// run takes one of the RLE runs in which levels are written.
func (in *input) run() (level byte, count int) {
	if short := *in; len(short) >= 2 && short[0]&0x81 == 0 && short[0] > 0 { // A map has two such runs for each row.
		*in = short[2:]
		return short[1], int(short[0] >> 1)
	}
	header := in.uvarint()
	expectOurs(header&1 == 0 && header > 0 && header <= 2*MaxLevels*2)
	return in.take(1)[0], int(header >> 1)
}

// presence says which of an array's cells have a value.
type presence struct {
	count, present int
	valid          []byte // a bit for each; nil if all have one
	// stored is how many values the page has. If the cells have only some of those, places says which.
	stored int
	places []int32
}

// readCells reads definition levels. Each level of `least` or more stands for a cell.
// The cell has a value if its level equals `present`.
func (d *Decoder) readCells(runs input, levels int, least, present byte) (c presence) {
	expectOurs(uint(levels) <= 2*MaxLevels)
	valid := d.Scratch.takeBits(levels)
	for len(runs) > 0 {
		level, count := runs.run()
		levels -= count
		expectOurs(levels >= 0) // Another writer's last run may go past the end.
		expect(level <= present)
		if level == present {
			bitutil.SetBitsTo(valid, int64(c.count), int64(count), true)
			c.present += count
		}
		if level >= least {
			c.count += count
		}
	}
	expect(levels == 0)
	c.stored = c.present
	if c.present < c.count {
		c.valid = valid
	}
	return c
}

func (d *Decoder) column(t arrow.DataType, rows int, leaves []Leaf) arrow.ArrayData {
	first := input(leaves[0].Page)
	if !arrow.IsNested(t.ID()) {
		expect(leaves[0].Levels == rows)
		cells := d.readCells(first.sized(), rows, 0, flatLevel)
		if d.picked != nil {
			cells = cells.only(d.picked)
		}
		return d.values(t, cells, leaves[0], first)
	}
	repetition, definition := first.sized(), first.sized()
	offsets, lists := d.readLists(repetition, definition, rows)
	stored, picked := int(offsets[rows]), []int32(nil)
	if d.picked != nil {
		lists, picked = lists.only(d.picked), pickElements(offsets, d.picked)
	}
	var children []arrow.ArrayData
	for i, present := range PresentLevels(t) {
		page := input(leaves[i].Page)
		page.sized() // Each leaf has the same repetition levels.
		elements := d.readCells(page.sized(), leaves[i].Levels, keyLevel, byte(present))
		expectOurs(elements.count == stored)
		if d.picked != nil {
			elements = elements.closedUp(picked)
		}
		kind := vector.String
		if list, ok := t.(*arrow.ListType); ok {
			kind = list.Elem()
		}
		children = append(children, d.values(kind, elements, leaves[i], page))
	}
	if t.ID() == arrow.LIST {
		return lists.array(vector.ListOf(children[0].DataType()), arrow.GetBytes(offsets), children[0])
	}
	mapType := arrow.MapOf(children[0].DataType(), children[1].DataType())
	pairs := array.NewData(mapType.Elem(), children[0].Len(), []*memory.Buffer{nil}, children, 0, 0)
	return lists.array(mapType, arrow.GetBytes(offsets), pairs)
}

// readLists works out where each row's elements begin, and which rows are not null.
func (d *Decoder) readLists(repetition, definition input, rows int) (offsets []int32, lists presence) {
	offsets = takeNumbers[int32](d.Scratch, rows+1)
	lists.valid = d.Scratch.takeBits(rows)
	var defined byte // the present run's definition level,
	var left int     // and how many levels of that run are left
	var elements int32
	for len(repetition) > 0 {
		repeated, count := repetition.run()
		for count > 0 {
			if left == 0 {
				expectOurs(len(definition) > 0)
				defined, left = definition.run()
			}
			step := min(count, left)
			count, left = count-step, left-step
			if repeated > 0 {
				expectOurs(lists.count > 0 && defined >= keyLevel)
				elements += int32(step)
				continue
			}
			expectOurs(lists.count+step <= rows)
			for range step {
				offsets[lists.count] = elements
				if defined > 0 {
					lists.valid[lists.count>>3] |= 1 << (lists.count & 7)
					lists.present++
				}
				if defined >= keyLevel {
					elements++
				}
				lists.count++
			}
		}
	}
	expect(lists.count == rows)
	offsets[rows] = elements
	return offsets, lists
}

// array returns an array of these cells.
func (c presence) array(t arrow.DataType, values []byte, children ...arrow.ArrayData) *array.Data {
	buffers := []*memory.Buffer{c.validity(), memory.NewBufferBytes(values)}
	return array.NewData(t, c.count, buffers, children, c.count-c.present, 0)
}

func (c presence) validity() *memory.Buffer {
	if c.present == c.count {
		return nil
	}
	return memory.NewBufferBytes(c.valid)
}

// PresentLevels returns, for each leaf of a column, the definition level at which it has a value.
func PresentLevels(t arrow.DataType) []int16 {
	switch t.ID() {
	case arrow.MAP:
		return []int16{keyLevel, itemLevel}
	case arrow.LIST:
		return []int16{itemLevel}
	}
	return []int16{flatLevel}
}
