package mapping

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/google/go-jsonnet"
	"github.com/google/go-jsonnet/ast"
	"github.com/google/go-jsonnet/toolutils"

	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rows"
)

const (
	// The prelude shares the first line, so that errors give the user's line numbers.
	prelude = `local Body(path='', default=error 'the record has no ' + path) = ` +
		`local found = std.native('body')(path); if found == null then default else found; `
	maxStack = 200
)

func compileTemplate(t Template) (func([]rows.Field) reader, error) {
	if t.Language != "" && !strings.EqualFold(t.Language, "jsonnet") {
		return nil, fmt.Errorf("template: unknown language %q; use jsonnet", t.Language)
	}
	program, err := jsonnet.SnippetToAST("template", prelude+t.Content)
	if err == nil {
		err = checkContained(program)
	}
	if err != nil {
		return nil, fmt.Errorf("template %q: %s", t.Content, withoutPrelude(err.Error()))
	}
	if steps, ok := plainLookUp(program.(*ast.Local).Body); ok {
		return steps.reader, nil
	}
	return func(fields []rows.Field) reader {
		idle := sync.Pool{New: func() any { return newInterpreter(fields) }}
		return reader{per: request.RecordLevel, read: func(r *rows.Row) (rows.Value, error) {
			in := idle.Get().(*interpreter)
			defer idle.Put(in)
			return in.run(program, r)
		}}
	}, nil
}

// onFirstLine finds a place as Jsonnet gives it, such as template:1:153-160.
var onFirstLine = regexp.MustCompile(`^template:1:(\d+)(?:-\d+)?`)

// withoutPrelude makes an error's column count from the beginning of the user's text.
func withoutPrelude(message string) string {
	place := onFirstLine.FindStringSubmatch(message)
	if place == nil {
		return message
	}
	column, _ := strconv.Atoi(place[1])
	return fmt.Sprint("template:1:", column-len(prelude), message[len(place[0]):])
}

// NeedsInterpreter reports whether a template is a program, and no plain look-up. It only parses the template.
// One that does not parse needs none, since it is refused.
func (t Template) NeedsInterpreter() bool {
	program, err := jsonnet.SnippetToAST("template", prelude+t.Content)
	if err != nil {
		return false
	}
	_, plain := plainLookUp(program.(*ast.Local).Body)
	return !plain
}

// checkContained refuses what would let a template read files or escape the stack's bound.
func checkContained(node ast.Node) error {
	switch node := node.(type) {
	case nil:
		return nil
	case *ast.Import, *ast.ImportStr, *ast.ImportBin:
		return errors.New("a template cannot import")
	case *ast.Apply:
		if node.TailStrict {
			return errors.New("a template cannot use tailstrict")
		}
	}
	for _, child := range toolutils.Children(node) {
		if err := checkContained(child); err != nil {
			return err
		}
	}
	return nil
}

// plainLookUp recognises Body('a')['b'].c[0], which needs no interpreter.
func plainLookUp(node ast.Node) (path, bool) {
	switch node := node.(type) {
	case *ast.Index:
		steps, ok := plainLookUp(node.Target)
		switch index := node.Index.(type) {
		case *ast.LiteralString:
			return append(steps, index.Value), ok
		case *ast.LiteralNumber:
			n, err := strconv.Atoi(index.OriginalString)
			return append(steps, n), ok && err == nil
		}
	case *ast.Apply:
		callee, _ := node.Target.(*ast.Var)
		arguments := node.Arguments.Positional
		if callee == nil || callee.Id != "Body" || len(node.Arguments.Named) > 0 || len(arguments) > 1 {
			break
		}
		if len(arguments) == 0 {
			return nil, true
		}
		if literal, ok := arguments[0].Expr.(*ast.LiteralString); ok {
			steps, err := parsePath(literal.Value)
			return steps, err == nil
		}
	}
	return nil, false
}

type interpreter struct {
	vm  *jsonnet.VM
	row *rows.Row
}

func newInterpreter(fields []rows.Field) *interpreter {
	in := &interpreter{vm: jsonnet.MakeVM()}
	in.vm.MaxStack = maxStack
	in.vm.Importer(&jsonnet.MemoryImporter{})
	in.vm.SetTraceOut(io.Discard)
	body := func(arguments []any) (any, error) {
		steps, err := parsePath(fmt.Sprint(arguments[0]))
		if err != nil {
			return nil, err
		}
		v, _ := steps.reader(fields).read(in.row)
		var decoded any
		err = json.Unmarshal(in.row.AppendJSON(nil, v), &decoded)
		return decoded, err
	}
	in.vm.NativeFunction(&jsonnet.NativeFunction{Name: "body", Params: ast.Identifiers{"path"}, Func: body})
	return in
}

func (in *interpreter) run(program ast.Node, r *rows.Row) (rows.Value, error) {
	in.row = r
	result, err := in.vm.Evaluate(program)
	in.row = nil
	if err != nil {
		return rows.Value{}, err
	}
	return scalarOf([]byte(result)), nil
}
