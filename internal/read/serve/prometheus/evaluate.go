package prometheus

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/promql/parser"
	"github.com/prometheus/prometheus/storage"

	"github.com/otel-lakehouse/lakehouse/internal/read/serve/api"
	"github.com/otel-lakehouse/lakehouse/internal/read/serve/prometheus/samples"
	"github.com/otel-lakehouse/lakehouse/internal/read/serve/prometheus/stored"
)

type engine struct {
	*stored.Catalog
	*promql.Engine
}

// evaluation answers one request for an expression's value.
type evaluation struct {
	engine
	query    *api.Query
	text     string
	lookback time.Duration
	limit    int
	timeout  time.Duration
	// growth is that of a stored.Source.
	growth int

	warnings, infos []string
}

// prepare makes the engine's query of an expression.
type prepare func(from storage.Queryable, options promql.QueryOpts, text string) (promql.Query, error)

func (e engine) newEvaluation(q *api.Query) (*evaluation, error) {
	v := &evaluation{engine: e, query: q, text: q.Form.Get("query"), lookback: samples.Lookback, timeout: q.Limits.Time}
	return v, cmp.Or(
		api.CheckPromQL(v.text), q.Count("limit", &v.limit),
		api.Param(q, "timeout", &v.timeout, api.ParseDuration, durationForm),
		api.Param(q, "lookback_delta", &v.lookback, api.ParseDuration, durationForm))
}

func (v *evaluation) prepare(from *stored.Source, with prepare) (promql.Query, error) {
	query, err := with(from, promql.NewPrometheusQueryOpts(false, v.lookback), v.text)
	if err != nil {
		return nil, api.Invalid("invalid parameter \"query\": %v", err)
	}
	return query, nil
}

// check refuses a query that is wrong or cannot fit the limits, without reading.
func (v *evaluation) check(with prepare) (statement *parser.EvalStmt, err error) {
	query, err := v.prepare(nil, with)
	if err != nil {
		return nil, err
	}
	defer query.Close()
	if statement = query.Statement().(*parser.EvalStmt); !statement.End.Before(statement.Start) {
		v.growth, err = checkCost(statement, v.query.Limits)
	}
	return statement, err
}

func (v *evaluation) newSource() *stored.Source {
	from := stored.NewSource(v.Catalog, v.query)
	from.Growth = v.growth
	return from
}

// run evaluates the expression, and closes the source. The value lasts only while it is used.
func (v *evaluation) run(ctx context.Context, from *stored.Source, with prepare, use func(parser.Value) error) error {
	query, err := v.prepare(from, with)
	if err != nil {
		return err
	}
	defer query.Close()
	result, outgrew := execute(ctx, query, v.query.Limits)
	from.Close()
	switch {
	case outgrew:
		return v.query.Limits.TooMuchMemory()
	case ctx.Err() != nil:
		message := fmt.Sprintf("the query takes more than %v, which its parameter timeout allows", v.timeout)
		return &api.Error{Status: http.StatusUnprocessableEntity, Message: message}
	case from.Err != nil:
		return from.Err
	case errors.As(result.Err, new(promql.ErrTooManySamples)):
		return v.query.Limits.TooManySamples()
	case result.Err != nil:
		return &api.Error{Status: http.StatusUnprocessableEntity, Message: result.Err.Error()}
	}
	warnings, infos := result.Warnings.AsStrings(v.text, mostNotes, mostNotes)
	v.warnings, v.infos = withNotes(v.warnings, append(from.Warnings(), warnings...)...), withNotes(v.infos, infos...)
	return use(result.Value)
}

func (v *evaluation) answer(value parser.Value) (api.JSON, error) {
	switch list := value.(type) {
	case promql.Matrix:
		value, v.warnings = truncate(list, v.limit, v.warnings)
	case promql.Vector:
		value, v.warnings = truncate(list, v.limit, v.warnings)
	}
	return api.Evaluated(v.query.Budget, value, v.warnings, v.infos)
}

func (e engine) instantQuery(ctx context.Context, q *api.Query) (any, error) {
	at := time.Now()
	v, err := e.newEvaluation(q)
	if err := cmp.Or(api.Param(q, "time", &at, api.ParseTime, timeForm), err); err != nil {
		return nil, err
	}
	instant := func(from storage.Queryable, options promql.QueryOpts, text string) (promql.Query, error) {
		return e.NewInstantQuery(ctx, from, options, text, q.Settled(at))
	}
	statement, err := v.check(instant)
	if err != nil {
		return nil, err
	}
	limited, cancel := context.WithTimeout(ctx, v.timeout)
	defer cancel()
	var answer api.JSON
	err = v.run(limited, v.newSource(), instant, func(value parser.Value) (err error) {
		if vector, isOne := value.(promql.Vector); isOne && !givesOrder(statement.Expr) {
			slices.SortFunc(vector, func(a, b promql.Sample) int { return labels.Compare(a.Metric, b.Metric) })
		}
		answer, err = v.answer(value)
		return err
	})
	return answer, err
}

// givesOrder reports whether an expression may put its series in an order of its own. Those of any other are in the
// order of their ids, which means nothing to a reader.
func givesOrder(expression parser.Expr) (gives bool) {
	parser.Inspect(expression, func(node parser.Node, _ []parser.Node) error {
		switch node := node.(type) {
		case *parser.Call:
			gives = gives || strings.HasPrefix(node.Func.Name, "sort")
		case *parser.AggregateExpr:
			gives = gives || node.Op == parser.TOPK || node.Op == parser.BOTTOMK
		}
		return nil
	})
	return gives
}
