package datafile

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/metadata"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
)

var flatTypes = []arrow.DataType{
	vector.String, arrow.BinaryTypes.Binary, vector.Long, vector.Integer,
	vector.Double, vector.Boolean, vector.Timestamp, vector.Date,
}

// The choices that a fuzz input makes by the bits of one byte.
const (
	interned = 1 << iota // the rows pass through a vector.Builder
	sliced               // the arrays start at an offset
	subset               // some rows are left out
	shuffled             // the rows are written in another order
	general              // arrow-go writes the pages
	inList               // the column is a list of the type
	inMap                // the column is a map of strings
)

// FuzzWriter writes a column, and checks what plain arrow-go reads back: the values, the
// statistics and the Bloom filter. It then checks that Scan reads the same.
func FuzzWriter(f *testing.F) {
	for seed := range uint64(150) {
		rng := rand.New(rand.NewPCG(seed, 0))
		rows, distinct := uint16(rng.IntN(1<<rng.IntN(13))), uint16(rng.IntN(1<<rng.IntN(17)))
		f.Add(seed, uint8(seed), uint8(rng.IntN(128)), rows, distinct, uint8(rng.IntN(5)), "é", rng.Uint64())
	}
	// Doubles with several kinds of NaN, which arrow-go's dictionary would make one.
	doubles := uint8(slices.Index(flatTypes, vector.Double))
	for _, choices := range []uint8{general, general | inList} {
		f.Add(uint64(1), doubles, choices, uint16(500), uint16(2), uint8(0), "", uint64(8))
	}
	// Empty strings among others, which arrow-go's bounds would miss.
	f.Add(uint64(7192), uint8(0), uint8(general|interned|subset|shuffled), uint16(27), uint16(2468), uint8(0),
		"é", uint64(7991757254195826262))
	f.Fuzz(func(
		t *testing.T, seed uint64, kind, choices uint8, rows, distinct uint16, nulls uint8, text string, word uint64,
	) {
		d := drawer{
			rng: rand.New(rand.NewPCG(seed, 1)), distinct: int(distinct) + 1, nulls: int(nulls % 5),
			text: text[:min(len(text), 200)], word: word,
		}
		field := arrow.Field{Name: "c", Type: flatTypes[int(kind)%len(flatTypes)], Nullable: true}
		if choices&inList != 0 {
			field.Type = vector.ListOf(field.Type)
		} else if choices&inMap != 0 {
			field.Type = vector.StringMap
		}
		schema := arrow.NewSchema([]arrow.Field{field}, nil)
		options := Options{Bloom: []string{"c"}, Thorough: seed%8 == 0, DeltaLengths: seed%3 == 0}
		if field.Type != vector.String {
			options.Bloom = nil
		}

		var written bytes.Buffer
		w, err := newWriter(&written, schema, options, choices&general == 0)
		require.NoError(t, err)
		var want []string
		for range 1 + seed%3 {
			batch, chosen := d.batch(schema, int(rows)%10_000+1, choices)
			for _, row := range chosen {
				want = append(want, spellCell(batch.Column(0), int(row)))
			}
			if choices&interned != 0 {
				b := vector.NewBuilder(schema)
				b.AppendRows(batch, vector.Sequence(nil, int(batch.NumRows())))
				batch = b.Batch()
			}
			require.NoError(t, w.Write(batch, chosen))
		}
		require.NoError(t, w.Close(nil))

		got, actual := readWithArrow(t, written.Bytes(), schema)
		require.Equal(t, want, got)
		require.EqualValues(t, len(want), w.Stats().Rows)
		if !arrow.IsNested(field.Type.ID()) {
			actual.check(t, &w.Stats().Columns[0])
		}
		var scanned []string
		scanFile(t, written.Bytes(), schema, func(batch arrow.RecordBatch, _ int) {
			for i := range int(batch.NumRows()) {
				scanned = append(scanned, spellCell(batch.Column(0), i))
			}
		})
		require.Equal(t, want, scanned)
	})
}

// drawer makes up cells. Runs, few or many distinct values, and extremes each lead to another encoding.
type drawer struct {
	rng      *rand.Rand
	distinct int
	nulls    int // of four cells
	text     string
	word     uint64
	last     uint64
}

var extremes = []uint64{
	0, 1, math.MaxUint64, math.MaxInt64, 1 << 63, math.MaxInt32, 1 << 31,
	math.Float64bits(math.NaN()), math.Float64bits(math.Inf(1)), math.Float64bits(math.Inf(-1)),
}

func (d *drawer) number() uint64 {
	if d.rng.IntN(1<<(d.word%8)) != 0 {
		return d.last
	}
	d.last = uint64(d.rng.IntN(d.distinct)) * (d.word >> (d.word % 61))
	if d.distinct%3 == 0 && d.rng.IntN(8) == 0 {
		d.last = extremes[d.rng.IntN(len(extremes))]
	}
	return d.last
}

func (d *drawer) textOf(n uint64) string {
	if n == 0 {
		return ""
	}
	return d.text + strconv.FormatUint(n, 36)
}

func (d *drawer) cell(b array.Builder) {
	if d.rng.IntN(4) < d.nulls {
		b.AppendNull()
	} else {
		d.value(b)
	}
}

func (d *drawer) value(b array.Builder) {
	n := d.number()
	switch b := b.(type) {
	case *array.StringBuilder:
		b.Append(strings.ToValidUTF8(d.textOf(n), "?"))
	case *array.BinaryBuilder:
		b.AppendString(d.textOf(n))
	case *array.Int64Builder:
		b.Append(int64(n))
	case *array.Int32Builder:
		b.Append(int32(n))
	case *array.Float64Builder:
		b.Append(math.Float64frombits(n))
	case *array.BooleanBuilder:
		b.Append(n%3 == 0)
	case *array.TimestampBuilder:
		b.Append(arrow.Timestamp(n))
	case *array.Date32Builder:
		b.Append(arrow.Date32(n))
	case *array.MapBuilder:
		b.Append(true)
		for range n % 5 {
			d.value(b.KeyBuilder())
			d.cell(b.ItemBuilder())
		}
	case *array.ListBuilder:
		b.Append(true)
		for range n % 5 {
			d.cell(b.ValueBuilder())
		}
	}
}

// batch returns rows, and the numbers of those to write.
func (d *drawer) batch(schema *arrow.Schema, rows int, choices uint8) (arrow.RecordBatch, []int32) {
	skipped := 0
	if choices&sliced != 0 {
		skipped = d.rng.IntN(20)
	}
	b := array.NewRecordBuilder(memory.DefaultAllocator, schema)
	for range skipped + rows {
		d.cell(b.Field(0))
	}
	chosen := vector.Sequence(nil, rows)
	if choices&subset != 0 {
		chosen = slices.DeleteFunc(chosen, func(int32) bool { return d.rng.IntN(3) == 0 })
	}
	if choices&shuffled != 0 {
		d.rng.Shuffle(len(chosen), func(i, j int) { chosen[i], chosen[j] = chosen[j], chosen[i] })
	}
	return b.NewRecordBatch().NewSlice(int64(skipped), int64(skipped+rows)), chosen
}

// spellCell tells all cells apart, down to the bits of a double and the order of a map.
func spellCell(a arrow.Array, i int) string {
	if a.IsNull(i) {
		return "null"
	}
	switch a := a.(type) {
	case *array.Float64:
		return strconv.FormatUint(math.Float64bits(a.Value(i)), 16)
	case *array.Boolean:
		return a.ValueStr(i)
	case *array.Struct:
		return spellCell(a.Field(0), i) + ":" + spellCell(a.Field(1), i)
	case array.ListLike:
		var elements []string
		for at, end := a.ValueOffsets(i); at < end; at++ {
			elements = append(elements, spellCell(a.ListValues(), int(at)))
		}
		return fmt.Sprint(elements)
	}
	if n, ok := vector.Int(a, i); ok {
		return strconv.FormatInt(n, 10)
	}
	return strconv.Quote(vector.Text(a, i))
}

// flatValues are the values of a flat column, for checking statistics. At most one of the slices is in use.
type flatValues struct {
	nulls   int64
	ints    []int64
	doubles []float64
	texts   []string
}

func (v *flatValues) add(a arrow.Array, i int) {
	n, isInt := vector.Int(a, i)
	switch {
	case a.IsNull(i):
		v.nulls++
	case isInt:
		v.ints = append(v.ints, n)
	case a.DataType().ID() == arrow.FLOAT64:
		v.doubles = append(v.doubles, a.(*array.Float64).Value(i))
	case a.DataType().ID() == arrow.STRING:
		v.texts = append(v.texts, vector.Text(a, i))
	}
}

func boundsOf[T cmp.Ordered](values []T) []any { return []any{slices.Min(values), slices.Max(values)} }

// bounds returns the least and greatest values, or two nils if there are no true bounds.
func (v *flatValues) bounds() []any {
	odd := func(x float64) bool { return math.IsNaN(x) || math.IsInf(x, 0) }
	switch {
	case len(v.ints) > 0:
		return boundsOf(v.ints)
	case len(v.texts) > 0:
		return boundsOf(v.texts)
	case len(v.doubles) > 0 && !slices.ContainsFunc(v.doubles, odd):
		return boundsOf(v.doubles)
	}
	return []any{nil, nil}
}

func (v *flatValues) check(t *testing.T, stated *ColumnStats) {
	require.Equal(t, v.nulls, stated.Nulls)
	least, greatest := stated.Bounds()
	require.Equal(t, v.bounds(), []any{least, greatest})
}

// checkFooter compares a row group's values with its statistics and Bloom filter.
func (v *flatValues) checkFooter(t *testing.T, reader *file.Reader, group int) {
	chunk, err := reader.RowGroup(group).MetaData().ColumnChunk(0)
	require.NoError(t, err)
	stated, err := chunk.Statistics()
	require.NoError(t, err)
	if stated != nil && stated.HasNullCount() {
		require.Equal(t, v.nulls, stated.NullCount())
	}
	if stated != nil && stated.HasMinMax() && v.bounds()[0] != nil {
		decode := func(b []byte) any {
			switch chunk.Type() {
			case parquet.Types.Int32:
				return int64(int32(binary.LittleEndian.Uint32(b)))
			case parquet.Types.Int64:
				return int64(binary.LittleEndian.Uint64(b))
			case parquet.Types.Double:
				return math.Float64frombits(binary.LittleEndian.Uint64(b))
			}
			return string(b)
		}
		require.Equal(t, v.bounds(), []any{decode(stated.EncodeMin()), decode(stated.EncodeMax())})
	}
	if len(v.texts) == 0 {
		return
	}
	filters, err := reader.GetBloomFilterReader().RowGroup(group)
	require.NoError(t, err)
	filter, err := filters.GetColumnBloomFilter(0)
	require.NoError(t, err)
	for _, text := range v.texts {
		require.True(t, filter.CheckHash(metadata.GetHash(filter.Hasher(), parquet.ByteArray(text))))
	}
}

// readWithArrow returns the cells of a file of one column, and checks its footer on the way.
func readWithArrow(t *testing.T, data []byte, schema *arrow.Schema) (cells []string, all flatValues) {
	reader, err := file.NewParquetReader(bytes.NewReader(data))
	require.NoError(t, err)
	tables, err := pqarrow.NewFileReader(reader, pqarrow.ArrowReadProperties{}, memory.DefaultAllocator)
	require.NoError(t, err)
	for group := range reader.NumRowGroups() {
		column, err := tables.RowGroup(group).Column(0).Read(t.Context())
		require.NoError(t, err)
		require.True(t, arrow.TypeEqual(schema.Field(0).Type, plainType(column.DataType())))
		var values flatValues
		for _, chunk := range column.Chunks() {
			for i := range chunk.Len() {
				cells = append(cells, spellCell(chunk, i))
				values.add(chunk, i)
				all.add(chunk, i)
			}
		}
		if !arrow.IsNested(column.DataType().ID()) {
			values.checkFooter(t, reader, group)
		}
	}
	return cells, all
}
