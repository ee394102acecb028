package delta

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/datafile"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
)

// These tests are of tables that other engines have configured or changed.

func TestACountOfNullsInAListIsNotHeldAgainstAFile(t *testing.T) {
	type row struct {
		List []string `json:"list"`
		Text *string  `json:"text"`
	}
	var rows vector.Structs[row]
	rows.Add(&row{List: []string{}, Text: new("")})
	actual := datafile.NewStats(vector.SchemaOf[row](), nil)
	actual.Observe(rows.Take())
	faults := ParseStats(`{"nullCount":{"list":1,"text":1}}`).Faults(actual)
	require.Equal(t, []string{"column text has 0 nulls, but the log says 1"}, faults)
}
