package datafile

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/datafile/encoding"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector/vectortest"
)

// readOwnPages decodes a file's first row group without arrow-go.
func readOwnPages(r *Reader, want *arrow.Schema) (arrow.RecordBatch, error) {
	own := r.ownGroup(0, want)
	if own == nil {
		return nil, encoding.ErrOther
	}
	return own.batch(func(string) bool { return true }, vector.Sequence(nil, own.rows))
}

func TestOurOwnDecoderReadsEveryEncodingThatWeWrite(t *testing.T) {
	rng, schema := rand.New(rand.NewPCG(5, 6)), vector.SchemaOf[vectortest.Cells]()
	for i, distinct := range []int{1, 2, 7, 100, 300, 1000, 50_000, 1 << 40} {
		batch := vectortest.RandomBatch(rng, 1+rng.IntN(3000), distinct, 1+i%3*10)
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
		vectortest.RequireSameRows(t, batch, read)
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
	want := vectortest.RandomBatch(rand.New(rand.NewPCG(9, 10)), 200, 20, 1)
	for _, setting := range []parquet.WriterProperty{
		parquet.WithDictionaryDefault(true), parquet.WithDictionaryDefault(false),
		parquet.WithDataPageVersion(parquet.DataPageV2),
	} {
		reader, err := Open(bytes.NewReader(writtenByArrow(t, want, setting)))
		require.NoError(t, err)
		_, err = readOwnPages(reader, want.Schema())
		require.ErrorIs(t, err, encoding.ErrOther)
		require.NoError(t, reader.Scan(t.Context(), want.Schema(), func(got arrow.RecordBatch, _ int64) error {
			vectortest.RequireSameRows(t, want, got)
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
	require.ErrorIs(t, err, encoding.ErrDamaged)
}

// FuzzDamagedFile changes a byte anywhere in a file. A scan must fail, or give as many rows as the footer states.
func FuzzDamagedFile(f *testing.F) {
	rng, schema := rand.New(rand.NewPCG(7, 8)), vector.SchemaOf[vectortest.Cells]()
	var file bytes.Buffer
	w, err := NewWriter(&file, schema, Options{})
	require.NoError(f, err)
	require.NoError(f, w.Write(vectortest.RandomBatch(rng, 40, 10, 2), nil))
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
