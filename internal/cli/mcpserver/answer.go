package mcpserver

import (
	"errors"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strings"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/render"
	"github.com/otel-lakehouse/lakehouse/internal/read/search"
)

// answer is some rows, each a line of JSON, and some remarks on them. A worker hands it over as JSON.
type answer struct {
	Rows    []byte
	Count   int
	Remarks []string
	// HasMore says that rows were left out, and HasCutText that a value was shortened.
	HasMore, HasCutText bool
}

const (
	// largestAnswer is about 6,000 tokens of rows.
	largestAnswer = 24 << 10
	// longestText is the most bytes of one value, unless a row needs them shorter to fit.
	longestText = 2000
)

var errFull = errors.New("the answer is full")

// add returns errFull in place of adding a row that has no room. The first is shortened until it has.
func (a *answer) add(names []string, values ...any) error {
	line := a.line(names, values, longestText)
	for longest := longestText / 2; a.Count == 0 && len(line) > largestAnswer && longest > 10; longest /= 2 {
		line = a.line(names, values, longest)
	}
	if len(a.Rows)+len(line) > largestAnswer {
		a.HasMore = true
		return errFull
	}
	a.Rows = append(append(a.Rows, line...), '\n')
	a.Count++
	return nil
}

func (a *answer) line(names []string, values []any, longest int) []byte {
	shown := make([]any, len(values))
	for i, value := range values {
		shown[i] = a.shortened(value, longest)
	}
	return render.Object(names, shown)
}

// shortened leaves out the end of a long text, list or map.
func (a *answer) shortened(value any, longest int) any {
	switch value := value.(type) {
	case string:
		a.HasCutText = a.HasCutText || len(value) > longest
		return search.Shortened(value, longest)
	case []byte:
		a.HasCutText = a.HasCutText || len(value) > longest
		return value[:min(len(value), longest)]
	case []any:
		items := make([]any, min(len(value), longest/10))
		for i := range items {
			items[i] = a.shortened(value[i], longest)
		}
		a.HasCutText = a.HasCutText || len(items) < len(value)
		return items
	case map[string]any:
		members := map[string]any{}
		for _, key := range slices.Sorted(maps.Keys(value))[:min(len(value), longest/2)] {
			a.HasCutText = a.HasCutText || len(key) > longest
			members[search.Shortened(key, longest)] = a.shortened(value[key], longest)
		}
		a.HasCutText = a.HasCutText || len(members) < len(value)
		return members
	case *big.Int:
		if digits := value.String(); len(digits) > longest {
			return a.shortened(digits, longest)
		}
	}
	return value
}

func (a *answer) remark(format string, arguments ...any) {
	a.Remarks = append(a.Remarks, search.Shortened(fmt.Sprintf(format, arguments...), longestText))
}

func (a *answer) text(advice string) string {
	switch {
	case a.HasMore:
		a.remark("There is more than these %d rows. %s", a.Count, advice)
	case a.Count == 0:
		a.remark("Nothing was found.")
	}
	if a.HasCutText {
		a.remark("A long value was cut. The tool query can give a part of it, as with substr(otel_body, 2000, 2000).")
	}
	return string(a.Rows) + strings.Join(a.Remarks, "\n")
}
