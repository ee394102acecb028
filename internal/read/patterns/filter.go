package patterns

import (
	"slices"
	"strings"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/needle"
)

// Wildcard stands in a pattern for one or more bytes of any kind.
const Wildcard = "<_>"

// Filter finds the lines that a pattern matches from their start to their end. It is LogQL's filter |>.
func Filter(pattern string) needle.Search {
	texts := strings.Split(pattern, Wildcard)
	search := needle.Search{Finds: func(line string) bool { return matches(texts, line) }}
	if longest := slices.MaxFunc(texts, func(a, b string) int { return len(a) - len(b) }); longest != "" {
		search.Needles = needle.Exactly(longest).Needles
	}
	return search
}

// matches takes the texts around the wildcards. The earliest place for each leaves the most room for the others.
func matches(texts []string, line string) bool {
	rest, isPrefix := strings.CutPrefix(line, texts[0])
	if !isPrefix || len(texts) == 1 {
		return isPrefix && rest == ""
	}
	for _, text := range texts[1 : len(texts)-1] {
		if rest == "" {
			return false
		}
		_, rest, _ = strings.Cut(rest[1:], text)
	}
	return rest != "" && strings.HasSuffix(rest[1:], texts[len(texts)-1])
}
