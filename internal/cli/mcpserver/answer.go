package mcpserver

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/render"
	"github.com/otel-lakehouse/lakehouse/internal/read/search"
)

// answer is some rows, each a line of JSON, and some remarks on them.
type answer struct {
	rows    bytes.Buffer
	count   int
	remarks []string
	// hasMore says that rows were left out, and hasCutText that a value was shortened.
	hasMore, hasCutText bool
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
	for longest := longestText / 2; a.count == 0 && len(line) > largestAnswer && longest > 10; longest /= 2 {
		line = a.line(names, values, longest)
	}
	if a.rows.Len()+len(line) > largestAnswer {
		a.hasMore = true
		return errFull
	}
	a.rows.Write(append(line, '\n'))
	a.count++
	return nil
}

func (a *answer) line(names []string, values []any, longest int) []byte {
	shown := make([]any, len(values))
	for i, value := range values {
		shown[i] = a.shortened(value, longest)
	}
	return render.Object(names, shown)
}

// shortened leaves out the end of a long text, and of a long list.
func (a *answer) shortened(value any, longest int) any {
	switch value := value.(type) {
	case string:
		a.hasCutText = a.hasCutText || len(value) > longest
		return search.Shortened(value, longest)
	case []byte:
		a.hasCutText = a.hasCutText || len(value) > longest
		return value[:min(len(value), longest)]
	case []any:
		items := make([]any, min(len(value), longest/10))
		for i := range items {
			items[i] = a.shortened(value[i], longest)
		}
		a.hasCutText = a.hasCutText || len(items) < len(value)
		return items
	case map[string]any:
		members := make(map[string]any, len(value))
		for key, member := range value {
			members[key] = a.shortened(member, longest)
		}
		return members
	}
	return value
}

func (a *answer) remark(format string, arguments ...any) {
	a.remarks = append(a.remarks, search.Shortened(fmt.Sprintf(format, arguments...), longestText))
}

func (a *answer) text(advice string) string {
	switch {
	case a.hasMore:
		a.remark("There is more than these %d rows. %s", a.count, advice)
	case a.count == 0:
		a.remark("Nothing was found.")
	}
	if a.hasCutText {
		a.remark("A long value was cut. The tool query can give a part of it, as with substr(otel_body, 2000, 2000).")
	}
	return a.rows.String() + strings.Join(a.remarks, "\n")
}
