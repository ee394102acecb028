package scanner

import (
	"bytes"
	"os"
	"slices"
	"testing"
	"testing/synctest"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/datafile"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/expr"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/needle"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/table"
)

// indexedLog is a row of testdata/index-version1.parquet, which is never written again.
// The file also has a column of noise, since one of under 128 KiB gets no index.
type indexedLog struct {
	Body       string            `json:"body"`
	Scope      string            `json:"scope"`
	Attributes map[string]string `json:"attributes"`
}

// indexedLogs are its row groups. The index has the body and the attributes as "main", and the scope as "other".
var indexedLogs = [][]indexedLog{
	{{Body: "order=A17 refused"}, {Body: "order=A170 paid", Scope: "billing"}},
	{{Body: `{"msg":"failed:\nDenied"}`}, {Body: "billing is late"}},
	{{Body: "注文が失敗した"}, {Body: "DIŞARI ışık"}},
	{{Body: "signed in", Attributes: map[string]string{"user.id": "u42"}}, {Body: "u42 is unknown"}},
	{{Body: "shared", Attributes: map[string]string{"owner": "u42"}}, {Body: "a17 again"}},
	{{Body: "nothing"}, {Body: "of note"}},
}

func TestAStoredFileIsSearchedThroughItsIndex(t *testing.T) {
	file, err := os.ReadFile("testdata/index-version1.parquet")
	require.NoError(t, err)
	reader, err := datafile.Open(bytes.NewReader(file))
	require.NoError(t, err)
	require.NotNil(t, reader.Index())
	word := func(column, text string) expr.Expr { return expr.Search(column, needle.Word(text)) }
	var all []string
	for _, log := range slices.Concat(indexedLogs...) {
		all = append(all, log.Body)
	}
	searches := []struct {
		where expr.Expr
		want  []string
	}{
		{nil, all},
		{word("body", "a17"), []string{"order=A17 refused", "a17 again"}},
		{word("body", "billing"), []string{"billing is late"}},
		{word("scope", "billing"), []string{"order=A170 paid"}},
		{word("body", "注文が失敗した"), []string{"注文が失敗した"}},
		{word("body", "IŞIK"), []string{"DIŞARI ışık"}},
		{expr.Mentions("body", needle.InJSON(needle.Whole("Denied"))...), []string{`{"msg":"failed:\nDenied"}`}},
		{expr.MentionsEntry("attributes", "user_id", "u42"), []string{"signed in"}},
		{word("body", "nowhere"), nil},
	}
	synctest.Test(t, func(t *testing.T) {
		from, _ := distantTable(t, file, 1)
		from.Schema = vector.SchemaOf[indexedLog]()
		for i, search := range searches {
			scan := Scan{Files: from.Files, Columns: table.Only(from.Schema, "body"), Where: search.where}
			for _, inLog := range []string{"", reader.Index().String()} {
				from.Files[0].Index = inLog
				require.Equal(t, search.want, bodiesOf(t, from, scan), "search %d", i)
				// A hint tests no row, so all that it leaves out is the index's doing.
				hinted := Scan{Files: scan.Files, Columns: scan.Columns, Where: expr.Hint(search.where)}
				require.Equal(t, groupsWith(search.want), bodiesOf(t, from, hinted), "search %d", i)
			}
		}
	})
}

// groupsWith returns the bodies of the row groups that have one of some.
func groupsWith(wanted []string) (bodies []string) {
	for _, group := range indexedLogs {
		if slices.ContainsFunc(group, func(log indexedLog) bool { return slices.Contains(wanted, log.Body) }) {
			bodies = append(bodies, group[0].Body, group[1].Body)
		}
	}
	return bodies
}

func bodiesOf(t *testing.T, from *table.Snapshot, scan Scan) (bodies []string) {
	require.NoError(t, EachBatch(t.Context(), from, scan, func(batch arrow.RecordBatch, live []int32) error {
		for _, row := range live {
			bodies = append(bodies, vector.Text(batch.Column(0), int(row)))
		}
		return nil
	}))
	return bodies
}
