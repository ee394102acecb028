package query

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/needle"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/needle/needletest"
	"github.com/otel-lakehouse/lakehouse/internal/read/readtest"
)

func someSearch(h *readtest.Haystack) string {
	of := func(choices ...string) string { return needletest.OneOf(h.Rand, choices...) }
	quoted := func(text string) string { return "'" + text + "'" } // No awkward text has a single quote.
	text, column := h.SomeText(), of("otel_body", "otel_body", "otel_attributes['note']", "otel_attributes['zone']")
	part := h.PartOf(text)
	return of(
		"has_word("+column+", "+quoted(part)+")", column+" = "+quoted(text), "contains("+column+", "+quoted(part)+")",
		column+of(" like ", " ilike ")+quoted(of("%", "", "_%")+part+of("%", "")),
		"regexp_matches("+column+", "+quoted(h.Pattern(text))+")", column+" in ('ab', "+quoted(text)+")",
	)
}

func TestASearchForTextAgreesWithDuckDBAlone(t *testing.T) {
	root, h := readtest.NewBucket(), readtest.NewHaystack(1, newYear)
	h.EachState(t, root, "otel", func(t *testing.T) {
		session := open(t, root, Options{})
		answer(t, session, "create table copy as from logs")
		for range tries(50) {
			where := needletest.OneOf(h.Rand, "", "", "", "not ") + someSearch(h) +
				needletest.OneOf(h.Rand, "", "", " or "+someSearch(h), " and "+someSearch(h))
			const statement = "select count(*), sum(otel_time_unix_nano::hugeint) from %s where %s"
			require.Equal(t, answer(t, session, fmt.Sprintf(statement, "copy", where)),
				answer(t, session, fmt.Sprintf(statement, "logs", where)), where)
		}
		if strings.HasSuffix(t.Name(), "fresh") {
			return
		}
		for _, where := range []string{"has_word(otel_body, 'nowhere')", "otel_attributes['note'] = 'nowhere'"} {
			root.BytesRead()
			require.Empty(t, answer(t, session, "select otel_body from logs where "+where))
			require.Less(t, root.BytesRead(), int64(20<<10), where)
		}
	})
}

func TestHasWordMeansWhatTheFlagDoes(t *testing.T) {
	session, h := open(t, readtest.NewBucket(), Options{}), readtest.NewHaystack(2, newYear)
	for range tries(200) {
		text := h.Text(5)
		word := h.PartOf(text)
		if strings.ContainsAny(text, "İı") { // To a regular expression, these have no other case.
			continue
		}
		got := answer(t, session, fmt.Sprintf("select has_word('%s', '%s')", text, word))
		require.Equal(t, []string{fmt.Sprint(needle.Word(word).Finds(text))}, got, "%q in %q", word, text)
	}
}
