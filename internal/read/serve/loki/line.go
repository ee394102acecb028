package loki

import (
	"fmt"
	"slices"
	"strings"

	"github.com/prometheus/prometheus/model/labels"

	"github.com/otel-lakehouse/lakehouse/internal/read/serve/logql"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/records"
)

// line is an entry that has been copied out of its batch.
type line struct {
	records.Place
	text string
	// labels has those of each origin.
	labels      [logql.Parsed + 1]labels.Labels
	isShortened bool
}

func lineOf(at records.Place, e *logql.Entry) line {
	l := line{Place: at, text: strings.Clone(e.Line)}
	for origin := range l.labels {
		isOther := func(label logql.Label) bool { return label.Origin != logql.Origin(origin) }
		l.labels[origin] = labelSet(slices.DeleteFunc(slices.Clone(e.Labels), isOther))
	}
	return l
}

// size is about the memory that the line takes, with its share of the answer.
func (l *line) size() int {
	const fixed, copies = 256, 3
	size := sizeInJSON(l.text)
	for _, set := range l.labels {
		set.Range(func(label labels.Label) { size += len(label.Name) + sizeInJSON(label.Value) })
	}
	return fixed + copies*size
}

// sizeInJSON counts each byte that may be escaped as six.
func sizeInJSON(text string) int {
	size := len(text)
	for _, b := range []byte(text) {
		if b < ' ' || b == '<' || b == '>' || b == '&' {
			size += len(`\u0000`) - 1
		}
	}
	return size
}

// longestText returns the bytes of its text or of a label's value, whichever has the most.
func (l *line) longestText() int {
	longest := len(l.text)
	for _, set := range l.labels {
		set.Range(func(label labels.Label) { longest = max(longest, len(label.Value)) })
	}
	return longest
}

// cutMark ends a text that was shortened.
const cutMark = "… [cut]"

// shorten leaves at most so many bytes of its text, and of each label's value.
func (l *line) shorten(longest int) {
	if l.longestText() <= longest {
		return
	}
	shortened := func(text string) string {
		if len(text) <= longest {
			return strings.Clone(text)
		}
		return strings.ToValidUTF8(text[:longest-len(cutMark)], "") + cutMark
	}
	l.text, l.isShortened = shortened(l.text), true
	for origin, set := range l.labels {
		builder := labels.NewScratchBuilder(set.Len())
		set.Range(func(label labels.Label) { builder.Add(strings.Clone(label.Name), shortened(label.Value)) })
		l.labels[origin] = builder.Labels()
	}
}

// warningsOf tells of the lines that were shortened.
func warningsOf(found []line) []string {
	count := 0
	for i := range found {
		if found[i].isShortened {
			count++
		}
	}
	if count == 0 {
		return nil
	}
	const warning = "%d long lines were cut to fit into --max-memory, and end in %q; ask for fewer to see them whole"
	return []string{fmt.Sprintf(warning, count, cutMark)}
}
