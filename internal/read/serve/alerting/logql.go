package alerting

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/promql/parser"
	"github.com/prometheus/prometheus/rules"
	"github.com/prometheus/prometheus/storage"

	"github.com/otel-lakehouse/lakehouse/internal/read/serve/api"
	"github.com/otel-lakehouse/lakehouse/internal/read/serve/logql"
)

// newLogQL has the table count the logs, and Prometheus's engine compute with the counts.
func newLogQL(files []string, w *watch) *language {
	// The counts have passed the server's limits, and a formula makes no more samples than it is given.
	engine := promql.NewEngine(promql.EngineOpts{Parser: promQL, MaxSamples: math.MaxInt, Timeout: time.Minute})
	query := func(ctx context.Context, text string, at time.Time) (promql.Vector, error) {
		formula, err := logql.ParseFormula(text)
		if err != nil {
			return nil, api.Invalid("%v", err)
		}
		counted := logCounts{Querier: storage.NoopQuerier(), byName: map[string]promql.Vector{}, at: at}
		for name, count := range formula.Counts {
			if counted.byName[name], err = w.Query(ctx, count, at); err != nil {
				return nil, err
			}
		}
		queryable := storage.QueryableFunc(func(_, _ int64) (storage.Querier, error) { return counted, nil })
		result, err := rules.EngineQueryFunc(engine, queryable)(ctx, formula.PromQL, at)
		if err != nil {
			return nil, api.Invalid("%v", err)
		}
		return result, nil
	}
	return &language{files: files, parse: parseLogQL, watch: w, query: query}
}

// logExpr shows a query as it was written.
type logExpr struct {
	parser.Expr
	text string
}

func (e logExpr) String() string { return e.text }

// logFunctions are those that LogQL has outside its counts. The last stands for absent_over_time.
var logFunctions = []string{"vector", "label_replace", "sort", "sort_desc", "absent"}

func parseLogQL(text string) (parser.Expr, error) {
	if err := api.CheckExpression(text); err != nil {
		return nil, err
	}
	formula, err := logql.ParseFormula(text)
	if err != nil {
		return nil, err
	}
	expr, err := parsePromQL(formula.PromQL)
	if err != nil {
		return nil, fmt.Errorf("with its counts named, as in %.200q: %w", formula.PromQL, err)
	}
	parser.Inspect(expr, func(node parser.Node, _ []parser.Node) error {
		switch node := node.(type) {
		case *parser.VectorSelector:
			if formula.Counts[node.Name] == "" {
				err = fmt.Errorf("%s is no count of logs; a rule on metrics belongs in a file for --rules", node.Name)
			} else if node.OriginalOffset != 0 || node.Timestamp != nil || node.StartOrEnd != 0 {
				err = errors.New("offset and @ are not supported in LogQL")
			}
		case *parser.Call:
			if !slices.Contains(logFunctions, node.Func.Name) {
				err = fmt.Errorf("LogQL has no function %s", node.Func.Name)
			}
		}
		return err
	})
	return logExpr{expr, text}, err
}

// logCounts gives the engine the counts of one moment, as series of one sample.
type logCounts struct {
	storage.Querier
	byName map[string]promql.Vector
	at     time.Time
}

// Select implements storage.Querier. It goes by the name alone, since a count has met its selector already.
func (c logCounts) Select(_ context.Context, _ bool, _ *storage.SelectHints, by ...*labels.Matcher) storage.SeriesSet {
	set := &countSet{SeriesSet: storage.EmptySeriesSet(), at: c.at.UnixMilli()}
	for _, m := range by {
		if m.Name == model.MetricNameLabel {
			set.left = c.byName[m.Value]
		}
	}
	return set
}

// countSet implements storage.SeriesSet.
type countSet struct {
	storage.SeriesSet
	left    promql.Vector
	current promql.Sample
	at      int64
}

func (s *countSet) Next() bool {
	if len(s.left) == 0 {
		return false
	}
	s.current, s.left = s.left[0], s.left[1:]
	return true
}

func (s *countSet) At() storage.Series {
	only := []promql.FPoint{{T: s.at, F: s.current.F}}
	return promql.NewStorageSeries(promql.Series{Metric: s.current.Metric, Floats: only})
}
