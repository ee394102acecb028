package logql

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAQuerysRegularExpressionsAreBounded(t *testing.T) {
	large := `"(?P<a>x)` + strings.Repeat(".{999}", 3000) + `"`
	for _, query := range []string{
		`{a=~` + large + `}`, `{} |~ ` + large, `{} | a!~` + large, `{} | regexp ` + large, `{} | drop a=~` + large,
		`label_replace(vector(1), "a", "b", "c", ` + large + `)`,
		`{}` + strings.Repeat(` |~ ".{999}"`, 5000),
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := Parse(query)
		runtime.ReadMemStats(&after)
		require.ErrorContains(t, err, "too large", "%.50s", query)
		require.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(100<<20), "%.50s", query)
	}
}

func TestAListOfValuesMayFillAQuery(t *testing.T) {
	var values []string
	for i := range 8000 {
		values = append(values, fmt.Sprintf("%07x", i*7919*7919%(1<<28)))
	}
	_, err := Parse(`{pod=~"` + strings.Join(values, "|") + `"}`)
	require.NoError(t, err)
}
