package datafile

import (
	"bytes"
	"io"
	"math/rand/v2"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector/vectortest"
)

func TestJoiningFilesGivesTheSameBytesAndStatisticsAsWritingTheirGroups(t *testing.T) {
	rng, schema := rand.New(rand.NewPCG(3, 4)), vector.SchemaOf[vectortest.Cells]()
	options := Options{Bloom: []string{schema.Field(0).Name}}
	start := func(to io.Writer) *Writer {
		w, err := NewWriter(to, schema, options)
		require.NoError(t, err)
		return w
	}
	var joined, direct bytes.Buffer
	joining, writing := start(&joined), start(&direct)
	for groups := range 4 {
		var part bytes.Buffer
		w := start(&part)
		for range groups {
			batch := vectortest.RandomBatch(rng, 300, 1+rng.IntN(1000), 2)
			require.NoError(t, w.Write(batch, nil))
			require.NoError(t, writing.Write(batch, nil))
		}
		require.NoError(t, w.Close(map[string]string{"note": "of a part"}))
		reader, err := Open(bytes.NewReader(part.Bytes()))
		require.NoError(t, err)
		require.True(t, joining.CanJoin(reader))
		require.NoError(t, joining.Join(reader, bytes.NewReader(part.Bytes()[reader.Body().Start:])))
	}
	require.NoError(t, joining.Close(nil))
	require.NoError(t, writing.Close(nil))
	require.True(t, bytes.Equal(direct.Bytes(), joined.Bytes()))
	require.EqualValues(t, 1800, joining.Stats().Rows)
	for i, want := range writing.Stats().Columns {
		got := joining.Stats().Columns[i]
		wantLeast, wantGreatest := want.Bounds()
		least, greatest := got.Bounds()
		require.Equal(t, []any{want.Nulls, wantLeast, wantGreatest}, []any{got.Nulls, least, greatest}, want.Name)
	}
}

func TestAFileWithOtherColumnsIsNotJoined(t *testing.T) {
	schema := vector.SchemaOf[vectortest.Cells]()
	var narrow bytes.Buffer
	w, err := NewWriter(&narrow, arrow.NewSchema(schema.Fields()[1:], nil), Options{})
	require.NoError(t, err)
	require.NoError(t, w.Close(nil))
	reader, err := Open(bytes.NewReader(narrow.Bytes()))
	require.NoError(t, err)
	wide, err := NewWriter(io.Discard, schema, Options{})
	require.NoError(t, err)
	require.False(t, wide.CanJoin(reader))
}

func TestAFileThatMustHavePlainStringsJoinsNoOthers(t *testing.T) {
	schema := vector.SchemaOf[vectortest.Cells]()
	batch := vectortest.RandomBatch(rand.New(rand.NewPCG(1, 2)), 300, 1<<40, 2)
	canJoin := func(from, to Options) bool {
		var part bytes.Buffer
		w, err := NewWriter(&part, schema, from)
		require.NoError(t, err)
		require.NoError(t, w.Write(batch, nil))
		require.NoError(t, w.Close(nil))
		reader, err := Open(bytes.NewReader(part.Bytes()))
		require.NoError(t, err)
		joining, err := NewWriter(io.Discard, schema, to)
		require.NoError(t, err)
		return joining.CanJoin(reader)
	}
	plain, deltas := Options{}, Options{DeltaLengths: true}
	require.False(t, canJoin(deltas, plain))
	require.True(t, canJoin(plain, deltas))
	require.True(t, canJoin(deltas, deltas))
}
