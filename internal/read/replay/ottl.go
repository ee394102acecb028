package replay

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/expr"
	"github.com/otel-lakehouse/lakehouse/internal/table/role"
)

// FilterOf returns a condition that holds wherever an OTTL condition does, so that a scan can skip the rest. It knows
// `and`, `or`, and == with a trace id, a span's name or a service's name. For anything else it skips nothing.
// OTTL keeps its syntax tree to itself, so this looks at the words of a text that OTTL has accepted.
func FilterOf(condition string, schema *arrow.Schema) expr.Expr {
	return filterOf(ottlWord.FindAllString(condition, -1), schema)
}

// ottlWord is a string, a name or a number, == or !=, or any other sign.
var ottlWord = regexp.MustCompile(`"(?:\\.|[^"\\])*"|[\w.]+|[=!]=|\S`)

func filterOf(words []string, schema *arrow.Schema) expr.Expr {
	each := func(parts [][]string) (filters []expr.Expr) {
		for _, part := range parts {
			filters = append(filters, filterOf(part, schema))
		}
		return filters
	}
	if parts := splitAt("or", words); len(parts) > 1 {
		return expr.Or(each(parts)...)
	}
	if parts := splitAt("and", words); len(parts) > 1 {
		return expr.And(each(parts)...)
	}
	if sides := splitAt("==", words); len(sides) == 2 && words[0] != "not" {
		left, right := strings.Join(sides[0], ""), strings.Join(sides[1], "")
		return expr.And(equality(left, right, schema), equality(right, left, schema))
	}
	if len(words) > 2 && words[0] == "(" && len(splitAt(")", words)[0]) == len(words)-1 {
		return filterOf(words[1:len(words)-1], schema)
	}
	return nil
}

// splitAt divides words at those that equal a separator and are outside all brackets.
func splitAt(separator string, words []string) (parts [][]string) {
	depth, start := 0, 0
	for i, word := range words {
		switch word {
		case "(", "[", "{":
			depth++
		case ")", "]", "}":
			depth--
		}
		if depth == 0 && word == separator {
			parts, start = append(parts, words[start:i]), i+1
		}
	}
	return append(parts, words[start:])
}

// pathRoles gives the column that holds what a path reads.
var pathRoles = map[string]role.Role{
	"span.trace_id.string": role.TraceID, "log.trace_id.string": role.TraceID,
	"span.trace_id": role.TraceID, "log.trace_id": role.TraceID,
	"span.name": role.SpanName, `resource.attributes["service.name"]`: role.Service,
}

var traceIDLiteral = regexp.MustCompile(`^TraceID\(0x(\w+)\)$`)

func equality(path, literal string, schema *arrow.Schema) expr.Expr {
	columnRole, known := pathRoles[path]
	columns := role.Columns(schema, columnRole)
	value, err := strconv.Unquote(literal)
	if id := traceIDLiteral.FindStringSubmatch(literal); id != nil {
		value, err = strings.ToLower(id[1]), nil
	}
	// An empty name, and an id of zeros, are null in their columns.
	if !known || len(columns) == 0 || err != nil || strings.Trim(value, "0") == "" {
		return nil
	}
	return expr.Compare(columns[0], expr.Equal, value)
}
