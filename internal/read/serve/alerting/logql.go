package alerting

import (
	"errors"

	"github.com/prometheus/prometheus/promql/parser"

	"github.com/otel-lakehouse/lakehouse/internal/read/serve/api"
	"github.com/otel-lakehouse/lakehouse/internal/read/serve/logql"
)

func newLogQL(files []string, w *watch) *language {
	return &language{files: files, parse: parseLogQL, watch: w}
}

// logExpr shows a query as it was written.
type logExpr struct {
	parser.Expr
	text string
}

func (e logExpr) String() string { return e.text }

func parseLogQL(text string) (parser.Expr, error) {
	if err := api.CheckExpression(text); err != nil {
		return nil, err
	}
	parsed, err := logql.Parse(text)
	if err != nil {
		return nil, err
	}
	if parsed.Metric == nil {
		return nil, errors.New(logql.LinesAreNoNumbers)
	}
	expr, err := promQL.ParseExpr(parsed.Metric.PromQL)
	return logExpr{expr, text}, err
}
