package scanner_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/table/scanner"
	"github.com/otel-lakehouse/lakehouse/internal/table/tabletest"
)

func TestRowsOfAnyFilesHaveOneKeyExactlyIfTheirCellsAreEqual(t *testing.T) {
	type row struct {
		Date vector.Day        `json:"otel_date"`
		A    *string           `json:"a"`
		B    *string           `json:"b"`
		Tags map[string]string `json:"tags"`
	}
	random, root := rand.New(rand.NewPCG(1, 0)), tabletest.Memory()
	texts := []*string{nil, new(""), new("x"), new("xx")}
	for range 40 {
		rows := make([]row, 1+random.IntN(4)) // In a small file, a column is often constant.
		for i := range rows {
			rows[i] = row{A: texts[random.IntN(4)], B: texts[random.IntN(3)], Tags: map[string]string{}}
			if tag := texts[random.IntN(3)]; tag != nil {
				rows[i].Tags["k"] = *tag
			}
		}
		tabletest.Append(t, root, "t", rows...)
	}
	columns := []string{"a", "tags", "b"}
	keys, cellsByKey, keyByCells := vector.NewKeys(columns...), map[string]string{}, map[string]string{}
	from := tabletest.Open(t, root, "t")
	scan := scanner.Scan{Files: from.Files}
	require.NoError(t, scanner.EachBatch(t.Context(), from, scan, func(b arrow.RecordBatch, live []int32) error {
		keyOf := keys.Over(b)
		for _, row := range live {
			key, cells := string(keyOf(nil, int(row))), ""
			for _, name := range columns {
				cells += fmt.Sprintf("%#v ", vector.Value(vector.Named(b, name), int(row)))
			}
			if cellsByKey[key] != "" || keyByCells[cells] != "" {
				require.Equal(t, cells, cellsByKey[key])
			}
			cellsByKey[key], keyByCells[cells] = cells, key
		}
		return nil
	}))
	require.Greater(t, len(cellsByKey), 25)
}
