// Package render prints rows for people and for programs: as a table, as CSV or
// as JSON lines. Telemetry is a stranger's text, so none of it can steer a terminal
// or run in a spreadsheet.
package render

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"strings"
	"time"
	"unicode"
)

// jsonable replaces what JSON has no form for.
func jsonable(value any) any {
	switch v := value.(type) {
	case float32:
		if v-v != 0 {
			return jsonable(float64(v))
		}
	case float64:
		switch {
		case math.IsNaN(v):
			return "NaN"
		case math.IsInf(v, 1):
			return "Infinity"
		case math.IsInf(v, -1):
			return "-Infinity"
		}
	case time.Time:
		return v.UTC().Format(time.RFC3339Nano)
	case []any:
		items := make([]any, len(v))
		for i, item := range v {
			items[i] = jsonable(item)
		}
		return items
	case map[string]any:
		members := make(map[string]any, len(v))
		for key, member := range v {
			members[key] = jsonable(member)
		}
		return members
	}
	return value
}

func encode(value any) string {
	var b bytes.Buffer
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	if encoder.Encode(jsonable(value)) != nil {
		return encode(fmt.Sprint(value))
	}
	// JSON leaves the controls above ASCII as they are.
	return escape(strings.TrimSuffix(b.String(), "\n"), "")
}

// Object returns a row as a JSON object, with its columns in order.
func Object(names []string, values []any) json.RawMessage {
	members := make([]string, len(names))
	for i, name := range names {
		members[i] = encode(name) + ":" + encode(values[i])
	}
	return json.RawMessage("{" + strings.Join(members, ",") + "}")
}

// text formats a cell: a string as it is, and a list or map as JSON.
func text(value any) (_ string, isString bool) {
	if value == nil {
		return "", false
	}
	if s, ok := value.(string); ok {
		return s, true
	}
	encoded := encode(value)
	var bare string
	if json.Unmarshal([]byte(encoded), &bare) == nil {
		return bare, false
	}
	return encoded, false
}

// Safe escapes the characters that a terminal would act on.
func Safe(s string) string { return escape(s, "") }

// SafeLines is Safe for text that may span lines.
func SafeLines(s string) string { return escape(s, "\n\t") }

func escape(s, allowed string) string {
	harmful := func(r rune) bool {
		return (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) && !strings.ContainsRune(allowed, r)
	}
	s = strings.ToValidUTF8(s, "\uFFFD")
	if !strings.ContainsFunc(s, harmful) {
		return s
	}
	var b strings.Builder
	for _, r := range s {
		if at := strings.IndexRune("\n\r\t", r); !harmful(r) {
			b.WriteRune(r)
		} else if at >= 0 {
			b.WriteString(`\` + "nrt"[at:at+1])
		} else {
			fmt.Fprintf(&b, `\u%04x`, r)
		}
	}
	return b.String()
}
