package scanner

import (
	"bytes"
	"fmt"
	"runtime"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/datafile"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/expr"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/needle"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/table"
)

type line struct {
	Number int64  `json:"number"`
	Text   string `json:"text"`
}

func TestALargeFileThatIsSiftedOnSeveralCoresGivesItsMatchesInOrder(t *testing.T) {
	var file bytes.Buffer
	w, err := datafile.NewWriter(&file, vector.SchemaOf[line](), datafile.Options{})
	require.NoError(t, err)
	var want []int64
	var lines vector.Structs[line]
	for n := range int64(70 * 500) {
		text := fmt.Sprintf("%x", uint64(n)*0x9e3779b97f4a7c15)
		if n%1300 == 7 {
			text, want = text+" found", append(want, n)
		}
		if lines.Add(&line{n, text}); n%500 == 499 {
			require.NoError(t, w.Write(lines.Take(), nil))
		}
	}
	require.NoError(t, w.Close(nil))

	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for _, cores := range []int{1, 3, 8} {
		runtime.GOMAXPROCS(cores)
		from, _ := distantTable(t, file.Bytes(), 1)
		from.Schema = vector.SchemaOf[line]()
		where := expr.Search("text", needle.Exactly("oun"))
		scan := Scan{Files: from.Files, Columns: table.Only(from.Schema, "number"), Where: where}
		var got []int64
		require.NoError(t, EachBatch(t.Context(), from, scan, func(batch arrow.RecordBatch, live []int32) error {
			require.Len(t, live, 1, "a row group without a match is not visited")
			number, _ := vector.Int(batch.Column(0), int(live[0]))
			got = append(got, number)
			return nil
		}))
		require.Equal(t, want, got, "%d cores", cores)
	}
}
