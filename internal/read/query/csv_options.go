package query

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// CSVOptions are options of DuckDB's read_csv. The values are SQL expressions.
type CSVOptions map[string]string

// usualNames gives one name to each option that read_csv knows by several.
var usualNames = map[string]string{
	"sep": "delim", "separator": "delim", "delimiter": "delim", "null": "nullstr",
	"date_format": "dateformat", "timestamp_format": "timestampformat", "maximum_line_size": "max_line_size",
	"dtypes": "types", "column_types": "types", "column_names": "names",
}

var (
	// A ? or & that no name follows is part of a path or a value.
	firstOption = regexp.MustCompile(`\?\w+=`)
	nextOption  = regexp.MustCompile(`&\w+=`)
	// isExpression matches a list, a struct, a boolean, and a string in SQL's quotes.
	isExpression = regexp.MustCompile(`(?s)^(\[.*\]|\{.*\}|'.*'|true|false)$`).MatchString
)

// CutCSVOptions takes the options of read_csv off the end of a path or URL. A bucket's URL keeps its own, such as
// region. The values count as typed, and not as escaped for a URL, since a date format is full of %.
func (s *Session) CutCSVOptions(ctx context.Context, url string) (rest string, _ CSVOptions, _ error) {
	start := firstOption.FindStringIndex(url)
	if start == nil {
		return url, nil, nil
	}
	const ask = "SELECT DISTINCT unnest(parameters) FROM duckdb_functions() WHERE function_name = 'read_csv'"
	known, err := s.texts(ctx, ask)
	if err != nil {
		return "", nil, err
	}
	rest, options := url[:start[0]], CSVOptions{}
	isBucket := strings.Contains(rest, "://") && !strings.HasPrefix(strings.ToLower(rest), "file:")
	before := "?"
	for _, option := range splitOptions(url[start[0]+1:]) {
		typed, value, _ := strings.Cut(option, "=")
		name := strings.ToLower(typed)
		switch {
		case slices.Contains(known, name):
			options[cmp.Or(usualNames[name], name)] = choose(isExpression(value), value, dialect.Literal(value))
		case isBucket:
			rest, before = rest+before+option, "&"
		default:
			return "", nil, fmt.Errorf("DuckDB's read_csv has no option %s; it has, among others, "+
				"delim, skip, header, dateformat, thousands, nullstr, types and encoding", typed)
		}
	}
	return rest, options, nil
}

func splitOptions(text string) (options []string) {
	start := 0
	for _, next := range nextOption.FindAllStringIndex(text, -1) {
		options, start = append(options, text[start:next[0]]), next[0]+1
	}
	return append(options, text[start:])
}

// has reports whether any of some options is given.
func (o CSVOptions) has(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return o[name] != "" })
}

// with returns a copy in which some options are added or replaced. An empty expression takes an option away.
func (o CSVOptions) with(changes CSVOptions) CSVOptions {
	changed := CSVOptions{}
	maps.Copy(changed, o)
	maps.Copy(changed, changes)
	return changed
}

// call spells a call of read_csv or sniff_csv.
func (o CSVOptions) call(function, files string) string {
	arguments := []string{files}
	for _, name := range slices.Sorted(maps.Keys(o)) {
		if o.has(name) {
			arguments = append(arguments, dialect.Identifier(name)+" = "+o[name])
		}
	}
	return function + "(" + strings.Join(arguments, ", ") + ")"
}

// keysOf spells the list of the keys of an option that is a struct.
func keysOf(expression string) string { return "json_keys(to_json(" + expression + "))" }
