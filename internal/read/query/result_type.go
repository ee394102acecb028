package query

import "strings"

// resultType is a DuckDB type, as far as printing needs it. The driver gives dates, times and
// timestamps one Go type, and UUIDs and blobs another, and tells them apart only in a type's name.
type resultType struct {
	name       string
	key, value *resultType            // of a map; a list has only the value
	fields     map[string]*resultType // of a struct or a union
}

// parseType reads a name such as `STRUCT("a" DATE, "b" MAP(VARCHAR, UUID))[]`.
func parseType(name string) *resultType {
	if strings.HasSuffix(name, "]") {
		return &resultType{value: parseType(name[:strings.LastIndex(name, "[")])}
	}
	name, inside, _ := strings.Cut(name, "(")
	t, parts := &resultType{name: name}, splitOutside(strings.TrimSuffix(inside, ")"), ", ")
	switch name {
	case "MAP":
		t.key, t.value = parseType(parts[0]), parseType(parts[1])
	case "STRUCT", "UNION":
		t.fields = map[string]*resultType{}
		for _, part := range parts {
			field := splitOutside(part, " ")[0]
			unquoted := strings.ReplaceAll(strings.TrimSuffix(strings.TrimPrefix(field, `"`), `"`), `""`, `"`)
			t.fields[unquoted] = parseType(strings.TrimPrefix(part, field+" "))
		}
	}
	return t
}

// splitOutside splits a text at each separator that is neither in quotes nor in parentheses.
func splitOutside(text, separator string) (parts []string) {
	depth, isQuoted, start := 0, false, 0
	for i, c := range text {
		switch {
		case c == '"':
			isQuoted = !isQuoted
		case isQuoted:
		case c == '(':
			depth++
		case c == ')':
			depth--
		case depth == 0 && strings.HasPrefix(text[i:], separator):
			parts, start = append(parts, text[start:i]), i+len(separator)
		}
	}
	return append(parts, text[start:])
}
