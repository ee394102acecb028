package datafile

import (
	"bytes"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
)

func TestAPanicOfTheReadersOwnIsNotCalledDamage(t *testing.T) {
	type numbered struct {
		N int64 `json:"n"`
	}
	var rows vector.Structs[numbered]
	var file bytes.Buffer
	rows.Add(&numbered{1})
	w, err := NewWriter(&file, vector.SchemaOf[numbered](), Options{})
	require.NoError(t, err)
	require.NoError(t, w.Write(rows.Take(), nil))
	require.NoError(t, w.Close(nil))
	r, err := Open(bytes.NewReader(file.Bytes()))
	require.NoError(t, err)
	require.PanicsWithValue(t, "a bug", func() {
		_ = r.Scan(t.Context(), vector.SchemaOf[numbered](), func(arrow.RecordBatch, int64) error { panic("a bug") })
	})
}
