package expr

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/needle"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
)

func TestManyValuesTakeNeitherAPassNorALookUpEach(t *testing.T) {
	var values []string
	for i := range mostLookUps + 1 {
		values = append(values, strconv.Itoa(i))
	}
	rows := []row{{Map: map[string]string{"a": "7"}}, {Map: map[string]string{"a": "x"}}}
	batch := batchOf(rows, []string{"map"}, true)
	entry, anywhere := MentionsEntry("map", "a", values...), Mentions("map", needle.Wholes(values)...)
	for _, e := range []Expr{entry, anywhere} {
		require.Nil(t, e.(*search).finder)
		require.Empty(t, SoughtTerms(e, func(string) bool { return true }))
		require.Contains(t, Select(e, batch, vector.Sequence(nil, 2)), int32(0))
	}
	require.Len(t, Select(entry, batch, vector.Sequence(nil, 2)), 1)
}
