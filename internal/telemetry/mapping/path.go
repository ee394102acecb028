package mapping

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rows"
)

// path leads into the flattened record. Each step is a key or an index.
// The empty path is the whole record.
type path []any

var pathStep = regexp.MustCompile(`^(?:\.?([^.\[\]]+)|\[(\d{1,9})\]|\['([^']*)'\]|\["([^"]*)"\])`)

func parsePath(text string) (path, error) {
	var steps path
	for rest := text; rest != ""; {
		match := pathStep.FindStringSubmatch(rest)
		if match == nil {
			return nil, fmt.Errorf("path %q cannot be read from %q on", text, rest)
		}
		if index, err := strconv.Atoi(match[2]); err == nil {
			steps = append(steps, index)
		} else {
			steps = append(steps, match[1]+match[3]+match[4])
		}
		rest = rest[len(match[0]):]
	}
	return steps, nil
}

func (p path) reader(fields []rows.Field) reader {
	if len(p) == 0 {
		read := func(r *rows.Row) (rows.Value, error) { return wholeRecord(r, fields), nil }
		return reader{request.RecordLevel, read, path{}}
	}
	at := slices.IndexFunc(fields, func(f rows.Field) bool { return f.Name == p[0] })
	if at < 0 {
		return reader{request.RequestLevel, func(*rows.Row) (rows.Value, error) { return rows.Value{}, nil }, p}
	}
	field, inside := fields[at], p[1:]
	read := func(r *rows.Row) (rows.Value, error) { return inside.follow(r, field.Get(r)), nil }
	return reader{field.Per, read, p}
}

func wholeRecord(r *rows.Row, fields []rows.Field) rows.Value {
	b := make([]byte, 0, 1024)
	for _, field := range fields {
		if v := field.Get(r); v.Kind != rows.Missing {
			b = r.AppendJSON(append(append(append(b, `,"`...), field.Name...), `":`...), v)
		}
	}
	return rows.Value{Kind: rows.JSON, Text: "{" + string(b[1:]) + "}"}
}

func (p path) follow(r *rows.Row, v rows.Value) rows.Value {
	for i, step := range p {
		if v.Kind == rows.JSON {
			return p[i:].followJSON(v.Text)
		}
		key, isKey := step.(string)
		if !isKey || v.Kind != rows.Object {
			return rows.Value{}
		}
		member, found := rows.Last(v.Map, key)
		if !found {
			return rows.Value{}
		}
		v = r.ValueOf(member)
	}
	return v
}

func (p path) followJSON(text string) rows.Value {
	raw := json.RawMessage(text)
	for _, step := range p {
		var members map[string]json.RawMessage
		var items []json.RawMessage
		if key, ok := step.(string); ok && json.Unmarshal(raw, &members) == nil && members[key] != nil {
			raw = members[key]
		} else if index, ok := step.(int); ok && json.Unmarshal(raw, &items) == nil && index < len(items) {
			raw = items[index]
		} else {
			return rows.Value{}
		}
	}
	if raw[0] == '{' || raw[0] == '[' {
		return rows.Value{Kind: rows.JSON, Text: string(raw)}
	}
	return scalarOf(raw)
}

// scalarOf reads one JSON value, and keeps an integer exact.
func scalarOf(raw []byte) rows.Value {
	if n, err := strconv.ParseInt(strings.TrimSpace(string(raw)), 10, 64); err == nil {
		return rows.Value{Kind: rows.Long, Long: n}
	}
	var decoded any
	_ = json.Unmarshal(raw, &decoded) // We or Jsonnet wrote it.
	return valueOf(decoded)
}

// valueOf wraps what YAML or JSON decoded.
func valueOf(decoded any) rows.Value {
	switch v := decoded.(type) {
	case nil:
		return rows.Value{}
	case string:
		return rows.Value{Kind: rows.Text, Text: v}
	case bool:
		return rows.BoolValue(v)
	case int:
		return rows.Value{Kind: rows.Long, Long: int64(v)}
	case float64:
		return rows.Value{Kind: rows.Double, Double: v}
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if encoder.Encode(decoded) != nil {
		return rows.Value{}
	}
	return path(nil).followJSON(strings.TrimSpace(text.String()))
}
