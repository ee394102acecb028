package prometheus

import (
	"cmp"
	"context"
	"strconv"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql/parser"

	"github.com/otel-lakehouse/lakehouse/internal/read/serve/api"
)

type seriesExemplars struct {
	SeriesLabels labels.Labels   `json:"seriesLabels"`
	Exemplars    []shownExemplar `json:"exemplars"`
}

type shownExemplar struct {
	Labels    labels.Labels `json:"labels"`
	Value     string        `json:"value"`
	Timestamp float64       `json:"timestamp"`
}

// getExemplars answers with those of all the series that a query selects.
func (t translator) getExemplars(ctx context.Context, q *api.Query) (any, error) {
	text := q.Form.Get("query")
	s, err := t.selectionOf(q, exemplars)
	if err := cmp.Or(err, api.CheckExpression(text)); err != nil {
		return nil, err
	}
	expression, err := promQL.ParseExpr(text)
	if err != nil {
		return nil, api.Invalid("invalid parameter \"query\": %v", err)
	}
	s.anyOf = parser.ExtractSelectors(expression)
	found, err := s.run(ctx)
	if err != nil {
		return nil, err
	}
	answer := make([]seriesExemplars, len(found))
	for i, one := range found {
		answer[i].SeriesLabels = one.labels
		for _, e := range one.exemplars {
			shown := shownExemplar{e.Labels, strconv.FormatFloat(e.Value, 'f', -1, 64), float64(e.Ts) / 1e3}
			answer[i].Exemplars = append(answer[i].Exemplars, shown)
		}
	}
	return limited(s, answer)
}
