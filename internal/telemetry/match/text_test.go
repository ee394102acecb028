package match

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/needle/needletest"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/scanner"
	"github.com/otel-lakehouse/lakehouse/internal/table/tabletest"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/attribute"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rows"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rowstest"
)

// wrapped hides a text under some layers of base64 and JSON.
func wrapped(random *rand.Rand, text string) string {
	for random.IntN(2) == 0 {
		quoted, _ := json.Marshal(text)
		encoded := base64.StdEncoding.EncodeToString([]byte(text))
		text = needletest.OneOf(random, encoded, "got "+string(quoted), text+"\xff")
	}
	return text
}

// awkwardLogs also returns the texts that they hold.
func awkwardLogs(m needletest.Maker, count int) (_ *request.Request, texts []string) {
	next := func() string {
		texts = append(texts, m.Text(6))
		return wrapped(m.Rand, texts[len(texts)-1])
	}
	r := rowstest.Logs("first")
	at, shared := r.AppendScope("", ""), next()
	for range count {
		at.AppendEmpty()
		at.Log.Body().SetStr(needletest.OneOf(m.Rand, next, func() string { return shared })())
		switch m.IntN(8) {
		case 0:
			at.Attributes.PutStr(next(), shared)
		case 1:
			at.Attributes.PutStr("note", next())
		case 2:
			at.Attributes.PutEmptyBytes("bytes").FromRaw([]byte(next()))
		case 3:
			at.Attributes.PutEmptySlice("list").AppendEmpty().SetStr(next())
		case 4:
			texts = append(texts, fmt.Sprint(m.IntN(1e6)))
			at.Attributes.PutStr("n", texts[len(texts)-1])
		case 5:
			at.Log.SetSeverityText(next())
		}
	}
	return r, texts
}

// holdsPlainly asks about each value of a cell, and passes over none.
func holdsPlainly(c textColumn, cells arrow.Array, i int) (holds bool) {
	if cells.IsNull(i) {
		return false
	}
	switch cells := cells.(type) {
	case array.ListLike:
		for at, end := cells.ValueOffsets(i); at < end; at++ {
			holds = holds || holdsPlainly(c, cells.ListValues(), int(at))
		}
		return holds
	case *array.Struct:
		return holdsPlainly(c, cells.Field(0), i) || holdsPlainly(c, cells.Field(1), i)
	}
	if vector.IsText(cells) {
		return c.holds(vector.Text(cells, i))
	}
	return c.isValue && c.holds(attribute.CellText(vector.Value(cells, i)))
}

// rowsOf returns the ids of those rows of a scan that pass a test.
func rowsOf(t *testing.T, from *table.Snapshot, scan scanner.Scan, passes func(arrow.RecordBatch, int) bool) []int64 {
	var ids []int64
	require.NoError(t, scanner.EachBatch(t.Context(), from, scan, func(batch arrow.RecordBatch, live []int32) error {
		for _, row := range live {
			if id, _ := vector.Int(vector.Named(batch, table.RowID.Name), int(row)); passes(batch, int(row)) {
				ids = append(ids, id)
			}
		}
		return nil
	}))
	return ids
}

func TestAScanForATextFindsWhatAPlainTestOfEachCellDoes(t *testing.T) {
	for seed, schema := range []string{"otel", "otel", "keboola", "pinot", "spotflow"} {
		m := needletest.Maker{Rand: rand.New(rand.NewPCG(uint64(seed), 33)), WithRare: true}
		stored := rowstest.Table{Root: tabletest.Memory(), Ref: table.Delta.Ref("t"), Schema: schema}
		stored = stored.With(rows.Promote("n", "n", vector.Long))
		var texts []string
		for _, count := range []int{1, 8, 40, 100} {
			logs, more := awkwardLogs(m, count)
			stored.Commit(t, logs)
			texts = append(texts, more...)
		}
		from := tabletest.Open(t, stored.Root, "t")
		all := scanner.Scan{Files: from.Files, Columns: arrow.NewSchema(append(from.Schema.Fields(), table.RowID), nil)}
		var partlyFound int
		for range 60 {
			var text Text
			for range 1 + m.IntN(2) {
				text = append(text, m.PartOf(needletest.OneOf(m.Rand, texts...)))
			}
			columns := textColumns(from.Schema, text)
			want := rowsOf(t, from, all, func(batch arrow.RecordBatch, row int) bool {
				return slices.ContainsFunc(columns, func(c textColumn) bool {
					return holdsPlainly(c, vector.Named(batch, c.name), row)
				})
			})
			onlyIDs := arrow.NewSchema([]arrow.Field{table.RowID}, nil)
			sifted := scanner.Scan{Files: from.Files, Columns: onlyIDs, Where: holdsText(from.Schema, text)}
			got := rowsOf(t, from, sifted, func(arrow.RecordBatch, int) bool { return true })
			require.Equal(t, want, got, "%q in %s", text, schema)
			if 0 < len(want) && len(want) < 100 {
				partlyFound++
			}
		}
		require.Greater(t, partlyFound, 20, "most texts tell rows apart")
	}
}
