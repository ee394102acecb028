package match

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/restore"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rows"
)

// searcher searches what senders wrote in a table's cells, and not what Lakehouse wrote around it.
// Otherwise "name" would erase every span that has an event, and "4821" each row with those digits in a time or an id.
// A cell that lacks the expected form is searched as plain text. Outside the restore columns, no cell matches
// unless the finder finds the text in it as a whole.
type searcher struct {
	*finder
	isMapping bool
	signals   []request.Signal // those that the restore columns may hold
}

func newSearcher(schema *arrow.Schema, text Text) *searcher {
	s := &searcher{finder: newFinder(text)}
	for _, field := range schema.Fields() {
		_, isMapped := rows.MappedPath(field)
		s.isMapping = s.isMapping || isMapped
	}
	for _, signal := range request.Signals {
		if restore.MayHold(schema, signal) {
			s.signals = append(s.signals, signal)
		}
	}
	return s
}

// forField returns the search for a field of a record, an event, a link or an exemplar.
func (s *searcher) forField(name string) func(string) bool {
	switch name {
	case "attributes", "resource":
		return s.inAttributes
	case "events", "links", "scope", "quantile_values", "bucket_counts", "explicit_bounds":
		return s.inStructure
	case "trace_id", "span_id", "parent_span_id", "traceId", "spanId", "message_id", "batch_id",
		"timestamp", "start_timestamp", "end_timestamp", "observed_timestamp", "timeUnixNano":
		return s.inLabel
	case "body", "otel_body", "message":
		return s.in
	}
	return s.inField
}

// ownWords spell the enumerations: signals, kinds of span, statuses, temporalities and instruments.
var ownWords = func() map[string]bool {
	words := map[string]bool{}
	for _, word := range strings.Fields(`logs metrics traces unspecified internal server client producer consumer
		unset ok error delta cumulative gauge sum histogram exponentialhistogram exponential_histogram summary`) {
		words[word] = true
	}
	return words
}()

// inField searches a cell that may be one of those words, which matches only as a whole: Erna is not Internal.
func (s *searcher) inField(cell string) bool {
	return s.in(cell) && (s.equals(cell) || !ownWords[strings.ToLower(cell)])
}

// forPath returns the search for what lies at a mapping's path into the flattened record.
func (s *searcher) forPath(steps []any) func(string) bool {
	search := s.inStructure
	for i, step := range steps {
		name, isName := step.(string)
		if i < len(steps)-1 && (name == "attributes" || name == "resource" || name == "body") {
			return s.in
		}
		if isName {
			search = s.forField(name)
		}
	}
	return search
}

// generated has the forms of ids and times: hex, a UUID, nanoseconds, and a date with or without its time.
var generated = regexp.MustCompile(
	`^(?:(?:[0-9a-f]{16}){1,2}|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|\d{18,20}|\d{4}-\d\d-\d\d(?:T[\d:.]+Z)?)$`)

// inLabel searches a cell that is usually an id or a time. One of those matches only as a whole.
func (s *searcher) inLabel(cell string) bool {
	return s.in(cell) && (s.equals(cell) || !generated.MatchString(cell))
}

// inAttributes searches the keys and values of a JSON object.
func (s *searcher) inAttributes(cell string) bool {
	return s.inMembers(cell, func(key string, value json.RawMessage) bool { return s.in(key) || s.in(textOf(value)) })
}

// inMembers parses a cell only if its text as a whole may match.
func (s *searcher) inMembers(cell string, holds func(name string, value json.RawMessage) bool) bool {
	if !s.in(cell) {
		return false
	}
	var members map[string]json.RawMessage
	if json.Unmarshal([]byte(cell), &members) != nil {
		return true
	}
	for name, value := range members {
		if holds(name, value) {
			return true
		}
	}
	return false
}

// textOf returns a JSON value as docs/reference/formats.md spells it.
func textOf(value json.RawMessage) (text string) {
	if json.Unmarshal(value, &text) != nil {
		return string(value)
	}
	return text
}

// ownNames are those of the members in Lakehouse's own JSON.
var ownNames = func() []string {
	names := []string{"version", "timeUnixNano", "traceId", "spanId", "traceState", "quantile"}
	for _, signal := range request.Signals {
		for _, field := range rows.Fields(signal) {
			names = append(names, field.Name)
		}
	}
	return names
}()

// inStructure searches Lakehouse's own JSON: a record, an event, a link, an exemplar, a scope, or an array of those.
func (s *searcher) inStructure(cell string) bool {
	if !s.in(cell) {
		return false
	}
	var items []json.RawMessage
	if json.Unmarshal([]byte(cell), &items) == nil {
		return slices.ContainsFunc(items, func(item json.RawMessage) bool {
			return hasText(item) && s.inStructure(textOf(item))
		})
	}
	return s.inMembers(cell, func(name string, value json.RawMessage) bool {
		if !slices.Contains(ownNames, name) {
			return s.in(name) || s.in(textOf(value))
		}
		return (hasText(value) || name == "body") && s.forField(name)(textOf(value))
	})
}

// hasText is false for a number, a boolean and null.
func hasText(value json.RawMessage) bool { return bytes.ContainsAny(value, `"[{`) }

// inRestore and inRestoreScope search the columns of docs/reference/formats.md.
func (s *searcher) inRestore(cell string) bool {
	_, otlp, hidden := rows.SplitRestore(cell)
	if otlp != "" && s.inOTLP(otlp) {
		return true
	}
	if !s.in(hidden) {
		return false
	}
	attributes, err := rows.ParseHidden(hidden)
	holds := func(h rows.Hidden) bool { return s.in(h.Key) || s.in(h.Text) }
	return err != nil || slices.ContainsFunc(attributes, holds)
}

func (s *searcher) inRestoreScope(cell string) bool {
	var parts struct {
		ResourceSchemaURL, ScopeSchemaURL, OTLP string
		Metadata                                json.RawMessage
	}
	if json.Unmarshal([]byte(cell), &parts) != nil {
		return s.in(cell)
	}
	return s.in(parts.ResourceSchemaURL) || s.in(parts.ScopeSchemaURL) ||
		s.inAttributes(string(parts.Metadata)) || s.inOTLP(parts.OTLP)
}

// inOTLP finds what no other column has: a key's earlier values, and text as it was before it was made valid UTF-8.
func (s *searcher) inOTLP(encoded string) bool {
	data, _ := base64.StdEncoding.DecodeString(encoded)
	return slices.ContainsFunc(s.signals, func(signal request.Signal) bool {
		return s.inMessage(data, signal.Definition())
	})
}
