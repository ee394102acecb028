package otlpfile

import (
	"bytes"
	"errors"
	"slices"
	"strings"
)

// finding is something to say about the byte at an offset of a message.
type finding struct {
	offset int64
	text   string
}

func (f finding) Error() string { return f.text }

// mostTold bounds the reports on a file in which each record has names of its own.
const mostTold = 20

// findings holds the first finding with each text, and no more than can be told.
type findings []finding

func (f *findings) add(found finding) {
	if len(*f) <= mostTold && !slices.ContainsFunc(*f, func(known finding) bool { return known.text == found.text }) {
		*f = append(*f, found)
	}
}

func (d *Decoder) tell(m Message, unknown []finding) {
	for _, found := range unknown {
		if d.LeftOut == nil || d.told[found.text] || len(d.told) > mostTold {
			continue
		}
		if d.told == nil {
			d.told = map[string]bool{}
		}
		d.told[found.text] = true
		what := found.text + ", so it is left out"
		if len(d.told) > mostTold {
			what = "from here on, members with further unknown names are left out too"
		}
		d.LeftOut(m.lineAt(found.offset), what)
	}
}

// placedError knows its line in the file.
type placedError struct {
	error
	line int
}

// LineOf returns the line at which an error of Next or Decode lies.
func (m Message) LineOf(err error) int {
	if placed := (placedError{}); errors.As(err, &placed) {
		return placed.line
	}
	return m.Line
}

func (m Message) lineAt(offset int64) int {
	if !m.inLines {
		return m.Line
	}
	return m.Line + bytes.Count(m.Data[:offset], []byte("\n"))
}

func oneOf(names []string) string {
	last := len(names) - 1
	if last == 0 {
		return names[0]
	}
	return strings.Join(names[:last], ", ") + " or " + names[last]
}

// shorten makes a piece of a file fit into a message.
func shorten(text []byte) string {
	const limit = 60
	short := strings.Join(strings.Fields(strings.ToValidUTF8(string(text[:min(len(text), limit)]), "")), " ")
	if len(text) > limit {
		return short + "…"
	}
	return short
}
