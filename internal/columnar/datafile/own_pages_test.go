package datafile

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
)

func requireSameRows(t *testing.T, want, got arrow.RecordBatch) {
	require.NoError(t, array.ValidateRecordFull(got))
	require.Equal(t, want.NumRows(), got.NumRows())
	for row := range int(want.NumRows()) {
		if spell(want, row) != spell(got, row) {
			require.Equal(t, spell(want, row), spell(got, row), "row %d", row)
		}
	}
}

// readOwnPages decodes a file's first row group without arrow-go.
func readOwnPages(r *Reader, want *arrow.Schema) (arrow.RecordBatch, error) {
	own := r.ownGroup(0, want)
	if own == nil {
		return nil, errOtherEncoding
	}
	return own.batch(func(string) bool { return true }, vector.Sequence(nil, own.rows))
}

func TestOurOwnDecoderReadsEveryEncodingThatWeWrite(t *testing.T) {
	rng, schema := rand.New(rand.NewPCG(5, 6)), vector.SchemaOf[cells]()
	for i, distinct := range []int{1, 2, 7, 100, 300, 1000, 50_000, 1 << 40} {
		batch := randomBatch(rng, 1+rng.IntN(3000), distinct, 1+i%3*10)
		if i%4 > 1 {
			interned := vector.NewBuilder(schema)
			interned.AppendRows(batch, vector.Sequence(nil, int(batch.NumRows())))
			batch = interned.Batch()
		}
		var file bytes.Buffer
		w, err := NewWriter(&file, schema, Options{DeltaLengths: i%2 == 0})
		require.NoError(t, err)
		require.NoError(t, w.Write(batch, nil))
		require.NoError(t, w.Close(nil))
		reader, err := Open(bytes.NewReader(file.Bytes()))
		require.NoError(t, err)
		read, err := readOwnPages(reader, schema)
		require.NoError(t, err)
		requireSameRows(t, batch, read)

		unpacked, err := Unpack(Pack(nil, batch, vector.Sequence(nil, int(batch.NumRows()))), schema)
		require.NoError(t, err)
		requireSameRows(t, batch, unpacked)
	}
}

func TestColumnsThatAFileLacksDoNotEachTakeMemory(t *testing.T) {
	const rows = 1000
	fields := []arrow.Field{{Name: "stored", Type: vector.Long, Nullable: true}}
	stored := arrow.NewSchema(fields, nil)
	b := vector.NewBuilder(stored)
	for range rows {
		b.EndRow()
	}
	var file bytes.Buffer
	w, err := NewWriter(&file, stored, Options{})
	require.NoError(t, err)
	require.NoError(t, w.Write(b.Batch(), nil))
	require.NoError(t, w.Close(nil))
	for i := range 100 {
		kind := []arrow.DataType{vector.Long, vector.String}[i%2]
		fields = append(fields, arrow.Field{Name: fmt.Sprint("added", i), Type: kind, Nullable: true})
	}
	reader, err := Open(bytes.NewReader(file.Bytes()))
	require.NoError(t, err)
	wider := arrow.NewSchema(fields, nil)
	batch, err := readOwnPages(reader, wider)
	require.NoError(t, err)
	require.True(t, wider.Equal(batch.Schema()))
	distinct := map[arrow.ArrayData]bool{}
	for _, column := range batch.Columns() {
		require.Equal(t, rows, column.NullN())
		distinct[column.Data()] = true
	}
	require.Equal(t, 3, len(distinct))
}

func TestIndexesOfEachWidthReadBack(t *testing.T) {
	for _, entries := range []int{1, 256, 257, 1 << 16, 1<<16 + 1} {
		for _, run := range []int{1, 50} {
			ids, back := make([]int32, 40_001), make([]int32, 40_001)
			for i := range ids {
				ids[i] = int32(entries - 1 - i/run*7%entries)
			}
			readIndexes(back, appendIndexes(nil, ids, entries), entries)
			require.Equal(t, ids, back)
		}
	}
}

// writtenByArrow returns an uncompressed file of a batch, as arrow-go writes it with some settings.
func writtenByArrow(t *testing.T, batch arrow.RecordBatch, settings ...parquet.WriterProperty) []byte {
	var file bytes.Buffer
	properties := parquet.NewWriterProperties(settings...)
	w, err := pqarrow.NewFileWriter(batch.Schema(), &file, properties, pqarrow.DefaultWriterProps())
	require.NoError(t, err)
	require.NoError(t, w.Write(batch))
	require.NoError(t, w.Close())
	return file.Bytes()
}

func TestAnotherWritersPagesGoToArrow(t *testing.T) {
	want := randomBatch(rand.New(rand.NewPCG(9, 10)), 200, 20, 1)
	for _, setting := range []parquet.WriterProperty{
		parquet.WithDictionaryDefault(true), parquet.WithDictionaryDefault(false),
		parquet.WithDataPageVersion(parquet.DataPageV2),
	} {
		reader, err := Open(bytes.NewReader(writtenByArrow(t, want, setting)))
		require.NoError(t, err)
		_, err = readOwnPages(reader, want.Schema())
		require.ErrorIs(t, err, errOtherEncoding)
		require.NoError(t, reader.Scan(t.Context(), want.Schema(), func(got arrow.RecordBatch, _ int64) error {
			requireSameRows(t, want, got)
			return nil
		}))
	}
}

func TestADamagedPageIsAnErrorAndIsNotReadAgain(t *testing.T) {
	type row struct {
		Text *string `json:"text"`
	}
	var rows vector.Structs[row]
	rows.Add(&row{new("needle")})
	batch := rows.Take()
	file := writtenByArrow(t, batch, parquet.WithDictionaryDefault(false), parquet.WithStats(false))
	tooLong := bytes.Replace(file, []byte("\x06\x00\x00\x00needle"), []byte("\x07\x00\x00\x00needle"), 1)
	reader, err := Open(bytes.NewReader(tooLong))
	require.NoError(t, err)
	err = reader.Scan(t.Context(), batch.Schema(), func(arrow.RecordBatch, int64) error { return nil })
	require.ErrorIs(t, err, errDamagedPage)
}

// FuzzDamagedFile changes a byte anywhere in a file. A scan must fail, or give as many rows as the footer states.
func FuzzDamagedFile(f *testing.F) {
	rng, schema := rand.New(rand.NewPCG(7, 8)), vector.SchemaOf[cells]()
	var file bytes.Buffer
	w, err := NewWriter(&file, schema, Options{})
	require.NoError(f, err)
	require.NoError(f, w.Write(randomBatch(rng, 40, 10, 2), nil))
	require.NoError(f, w.Close(nil))
	for range 50 {
		f.Add(uint16(rng.IntN(file.Len())), byte(rng.IntN(256)))
	}
	f.Fuzz(func(t *testing.T, at uint16, change byte) {
		damaged := bytes.Clone(file.Bytes())
		damaged[int(at)%len(damaged)] ^= change
		reader, err := Open(bytes.NewReader(damaged))
		if err != nil {
			return
		}
		var missing int64
		for _, group := range reader.RowGroups() {
			missing += group.Rows
		}
		err = reader.Scan(t.Context(), schema, func(batch arrow.RecordBatch, _ int64) error {
			missing -= batch.NumRows()
			return nil
		})
		if err == nil {
			require.Zero(t, missing)
		}
	})
}

// FuzzDecoder damages our pages. The decoder must refuse them, or give valid Arrow.
// Unpack catches only refusals, so a bound that the decoder does not check fails the test.
func FuzzDecoder(f *testing.F) {
	rng := rand.New(rand.NewPCG(7, 8))
	packed := Pack(nil, randomBatch(rng, 40, 10, 2), vector.Sequence(nil, 40))
	for range 50 {
		f.Add(uint16(rng.IntN(len(packed))), byte(rng.IntN(256)))
	}
	f.Fuzz(func(t *testing.T, at uint16, change byte) {
		unpackDamaged(t, packed, int(at)%len(packed), change)
	})
}

func TestDamageToAnyByteIsRefusedOrGivesValidArrow(t *testing.T) {
	rng := rand.New(rand.NewPCG(7, 8))
	packed := Pack(nil, randomBatch(rng, 40, 10, 2), vector.Sequence(nil, 40))
	for at := range packed {
		unpackDamaged(t, packed, at, byte(rng.IntN(256)))
	}
}

func unpackDamaged(t *testing.T, packed []byte, at int, change byte) {
	for _, picked := range [][]int32{nil, {0, 7, 8, 39}} {
		damaged := bytes.Clone(packed)
		damaged[at] ^= change
		batch, err := (&decoder{picked: picked}).unpack(damaged, vector.SchemaOf[cells]())
		if err != nil {
			continue
		}
		require.EqualValues(t, 40, batch.NumRows())
		for row := range 40 {
			require.NotEmpty(t, spell(batch, row))
		}
	}
}
