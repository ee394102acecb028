package prometheus

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"

	"github.com/prometheus/prometheus/model/exemplar"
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
func (e engine) getExemplars(ctx context.Context, q *api.Query) (any, error) {
	text := q.Form.Get("query")
	l, err := e.newListing(q)
	if err := cmp.Or(err, api.CheckPromQL(text)); err != nil {
		return nil, err
	}
	expression, err := promQL.ParseExpr(text)
	if err != nil {
		return nil, api.Invalid("invalid parameter \"query\": %v", err)
	}
	l.Match(parser.ExtractSelectors(expression))
	found, err := l.Exemplars(ctx)
	if err != nil {
		return nil, err
	}
	var answer []seriesExemplars
	for _, set := range slices.SortedFunc(maps.Keys(found), labels.Compare) {
		one := seriesExemplars{SeriesLabels: set}
		slices.SortFunc(found[set], compareExemplars)
		for _, x := range slices.CompactFunc(found[set], exemplar.Exemplar.Equals) { // Later points may repeat one.
			shown := shownExemplar{x.Labels, strconv.FormatFloat(x.Value, 'f', -1, 64), float64(x.Ts) / 1e3}
			one.Exemplars = append(one.Exemplars, shown)
		}
		answer = append(answer, one)
	}
	return limited(l, answer), nil
}

func compareExemplars(a, b exemplar.Exemplar) int {
	return cmp.Or(cmp.Compare(a.Ts, b.Ts), cmp.Compare(a.Value, b.Value), labels.Compare(a.Labels, b.Labels))
}
