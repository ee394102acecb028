package logql

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// LabelName turns a key into a label's name: each other character than an ASCII letter or digit becomes "_".
func LabelName(key string) string {
	name := strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' {
			return r
		}
		return '_'
	}, key)
	if name != "" && name[0] <= '9' {
		return "_" + name
	}
	return name
}

// parseJSON makes a label of each member of an object. The names of nested objects are joined with "_".
// Arrays and nulls give none.
func parseJSON(e *Entry) bool {
	line := strings.TrimSpace(e.Line)
	if !strings.HasPrefix(line, "{") || !json.Valid([]byte(line)) {
		e.fail("JSONParserErr", "the line is no JSON object")
		return true
	}
	from := json.NewDecoder(strings.NewReader(line))
	from.UseNumber()
	_, _ = from.Token()
	addMembers(e, from, "")
	return true
}

// longestName keeps a line with long keys and many members under them from giving far more text than it has.
const longestName = 1024

// addMembers reads up to the end of an object that is known to be valid.
func addMembers(e *Entry, from *json.Decoder, prefix string) {
	for from.More() {
		key, _ := from.Token()
		name := prefix + strings.TrimSpace(key.(string))
		token, _ := from.Token()
		switch {
		case token == json.Delim('{') && len(name) < longestName:
			addMembers(e, from, name+"_")
		case token == json.Delim('{'):
			e.fail("JSONParserErr", "the name of a nested member is too long for a label")
			skipToEnd(from)
		case token == json.Delim('['):
			skipToEnd(from)
		case token != nil:
			e.Add(Parsed, LabelName(name), fmt.Sprint(token))
		}
	}
	_, _ = from.Token()
}

// skipToEnd reads the rest of an array or object.
func skipToEnd(from *json.Decoder) {
	for open := 1; open > 0; {
		switch token, _ := from.Token(); token {
		case json.Delim('{'), json.Delim('['):
			open++
		case json.Delim('}'), json.Delim(']'):
			open--
		}
	}
}

// logfmtWord is a key with a quoted value, a key with a bare one, or anything else up to a space.
// The logfmt libraries stop at the first word that is no pair, where Loki goes on.
var logfmtWord = regexp.MustCompile(`(?s)([^\s="]+)=(?:("(?:\\.|[^"\\])*")|([^\s="]*)(?:\s|$))|\S+`)

func parseLogfmt(e *Entry) bool {
	for _, word := range logfmtWord.FindAllStringSubmatch(e.Line, -1) {
		key, quoted, value := word[1], word[2], word[3]
		if quoted != "" {
			value = unquote(quoted)
		}
		e.Add(Parsed, LabelName(key), value)
	}
	return true
}

var rawControls = strings.NewReplacer("\n", `\n`, "\r", `\r`, "\t", `\t`)

// unquote reads the escapes of JSON or of Go. A value with others, such as a Windows path, stays as it was written.
func unquote(quoted string) (value string) {
	escaped := rawControls.Replace(quoted)
	if json.Unmarshal([]byte(escaped), &value) == nil {
		return value
	}
	if value, err := strconv.Unquote(escaped); err == nil {
		return value
	}
	return quoted[1 : len(quoted)-1]
}
