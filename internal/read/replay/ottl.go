package replay

import (
	"go/ast"
	"go/parser"
	"go/scanner"
	"go/token"
	"go/types"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/expr"
	"github.com/otel-lakehouse/lakehouse/internal/table/role"
)

// FilterOf returns a filter that holds wherever an OTTL condition does, so that a scan can skip the rest. It knows
// `and`, `or`, and == with a trace id, a span's name or a service's name. For anything else it skips nothing.
//
// OTTL keeps its syntax tree to itself. But with && and || for its words, such a condition is a Go expression.
func FilterOf(condition string, schema *arrow.Schema) expr.Expr {
	var words scanner.Scanner
	words.Init(token.NewFileSet().AddFile("", -1, len(condition)), []byte(condition), nil, scanner.ScanComments)
	var asGo strings.Builder
	for _, kind, text := words.Scan(); kind != token.EOF; _, kind, text = words.Scan() {
		switch {
		case kind == token.SEMICOLON: // The scanner adds one at the end of each line.
		case kind == token.IDENT && goOperators[text] != "":
			asGo.WriteString(goOperators[text])
		case text == "":
			asGo.WriteString(kind.String())
		default:
			asGo.WriteString(text)
		}
		asGo.WriteByte(' ')
	}
	parsed, err := parser.ParseExpr(asGo.String())
	if err != nil {
		return nil
	}
	return filterOf(parsed, schema)
}

// With !, `not a == b` reads as (not a) == b, which is nothing that filterOf knows.
var goOperators = map[string]string{"and": "&&", "or": "||", "not": "!"}

func filterOf(e ast.Expr, schema *arrow.Schema) expr.Expr {
	pair, ok := ast.Unparen(e).(*ast.BinaryExpr)
	if !ok {
		return nil
	}
	switch pair.Op {
	case token.LAND:
		return expr.And(filterOf(pair.X, schema), filterOf(pair.Y, schema))
	case token.LOR:
		return expr.Or(filterOf(pair.X, schema), filterOf(pair.Y, schema))
	case token.EQL:
		return expr.And(equality(pair.X, pair.Y, schema), equality(pair.Y, pair.X, schema))
	}
	return nil
}

// pathRoles gives the column that holds what a path reads.
var pathRoles = map[string]role.Role{
	"span.trace_id.string": role.TraceID, "log.trace_id.string": role.TraceID,
	"span.trace_id": role.TraceID, "log.trace_id": role.TraceID,
	"span.name": role.SpanName, `resource.attributes["service.name"]`: role.Service,
}

func equality(path, literal ast.Expr, schema *arrow.Schema) expr.Expr {
	columnRole, known := pathRoles[types.ExprString(path)]
	columns, spelt := role.Columns(schema, columnRole), types.ExprString(literal)
	value, err := strconv.Unquote(spelt)
	if hex, isID := strings.CutPrefix(spelt, "TraceID(0x"); isID {
		value, err = strings.ToLower(strings.TrimSuffix(hex, ")")), nil
	}
	// An empty name, and an id of zeros, are null in their columns.
	if !known || len(columns) == 0 || err != nil || strings.Trim(value, "0") == "" {
		return nil
	}
	return expr.Compare(columns[0], expr.Equal, value)
}
