package logql

import (
	"slices"
	"strconv"
	"strings"
)

// Detect parses an entry's line as JSON, or failing that as logfmt. It returns the name of that stage,
// and for JSON the keys that lead to each new label.
func Detect(e *Entry) (parser string, paths map[string][]string) {
	paths = map[string][]string{}
	note := func(path []string) { paths[e.Labels[len(e.Labels)-1].Name] = slices.Clone(path) }
	isJSON := e.readObject(func(r *jsonReader) error { return r.addMembers(e, "", note) })
	e.remove(func(l Label) bool { return isErrorLabel(l.Name) })
	if isJSON {
		return "json", paths
	}
	logfmt{}.parse(e)
	return "logfmt", nil
}

// TypeOf returns Loki's name for the way in which a label filter or unwrap can read a value.
func TypeOf(value string) string {
	isRead := func(read quantity) bool {
		_, err := read(value)
		return err == nil
	}
	digits := strings.TrimPrefix(value, "-")
	switch _, notInt := strconv.ParseInt(value, 10, 64); {
	case value == "true" || value == "false":
		return "boolean"
	case digits == "" || !strings.Contains("0123456789.", digits[:1]): // NaN and Inf are more likely to be words.
		return "string"
	case notInt == nil:
		return "int"
	case isRead(readNumber):
		return "float"
	case isRead(readSeconds):
		return "duration"
	case isRead(readBytes) && strings.HasSuffix(strings.ToLower(value), "b"):
		return "bytes"
	}
	return "string"
}
