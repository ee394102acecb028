package search

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/needle/needletest"
	"github.com/otel-lakehouse/lakehouse/internal/read/readtest"
	"github.com/otel-lakehouse/lakehouse/internal/table/tabletest"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/match"
)

func TestTheIndexNeverChangesAnAnswer(t *testing.T) {
	for seed, schema := range []string{"otel", "keboola", "pinot"} {
		root, h := tabletest.Memory(), readtest.NewHaystack(uint64(seed), noon)
		h.EachState(t, root, schema, func(t *testing.T) {
			from, found := open(t, root, "logs"), 0
			for range 40 {
				q, isWanted := someQuery(h)
				var want []string
				for _, straw := range h.All {
					if isWanted(straw) {
						want = append(want, straw.Body)
					}
				}
				if q.Limit > 0 {
					want = want[max(len(want)-q.Limit, 0):]
				}
				require.Equal(t, want, bodies(t, from, q), "%s: %+v", schema, q)
				found += min(len(want), 1)
			}
			require.Greater(t, found, 20)
		})
	}
}

// someQuery returns a query, and what it means for one log.
func someQuery(h *readtest.Haystack) (q LogQuery, isWanted func(readtest.Straw) bool) {
	q.Limit = needletest.OneOf(h.Rand, 0, 7)
	part := h.PartOf(h.SomeText())
	switch h.IntN(3) {
	case 0:
		straw, key := needletest.OneOf(h.Rand, h.Awkward...), needletest.OneOf(h.Rand, readtest.StrawKeys...)
		value := needletest.OneOf(h.Rand, straw.Own[key], straw.Resource["zone"])
		q.Attributes.Attributes = match.Attributes{key: {value}}
		has := func(level map[string]string) bool { v, isSet := level[key]; return isSet && v == value }
		return q, func(s readtest.Straw) bool { return has(s.Own) || has(s.Resource) }
	case 1:
		q.Words = []string{part}
	default:
		q.Texts = []string{part}
	}
	finds := q.Searches()[0].Finds
	return q, func(s readtest.Straw) bool {
		merged := maps.Clone(s.Resource)
		maps.Copy(merged, s.Own)
		return finds(s.Body) || slices.ContainsFunc(slices.Collect(maps.Values(merged)), finds)
	}
}

func TestANeedleReadsOnlyItsRowGroups(t *testing.T) {
	root, h := readtest.NewBucket(), readtest.NewHaystack(1, noon)
	h.EachState(t, root, "otel", func(t *testing.T) {
		from, body := open(t, root, "logs"), h.All[1500].Body
		root.BytesRead()
		require.Empty(t, bodies(t, from, LogQuery{Words: []string{body + "0"}}))
		forNothing := root.BytesRead()
		require.Equal(t, []string{body}, bodies(t, from, LogQuery{Words: []string{strings.ToUpper(body)}}))
		if !strings.HasSuffix(t.Name(), "fresh") {
			require.Less(t, forNothing, from.Files[0].Size/10)
		}
		if strings.HasSuffix(t.Name(), "joined") {
			require.Less(t, root.BytesRead(), from.Files[0].Size)
		}
	})
}
