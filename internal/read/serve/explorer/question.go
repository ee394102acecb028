package explorer

import (
	"cmp"
	"context"
	"time"

	"github.com/otel-lakehouse/lakehouse/internal/read/analysis"
	"github.com/otel-lakehouse/lakehouse/internal/read/search"
	"github.com/otel-lakehouse/lakehouse/internal/read/serve/api"
	"github.com/otel-lakehouse/lakehouse/internal/table"
)

// question is a request with its period and its search read.
type question struct {
	*api.Query
	recipes
	logs  search.LogQuery
	spans search.TraceQuery
}

type handler func(context.Context, *question) (object, error)

func (e explorer) onLogs(answer handler) api.Handler { return e.on((*question).addLogTerm, answer) }

func (e explorer) onSpans(answer handler) api.Handler { return e.on((*question).addSpanTerm, answer) }

func (e explorer) on(add func(*question, term) error, answer handler) api.Handler {
	return func(ctx context.Context, asked *api.Query) (any, error) {
		period, err := periodOf(asked)
		if err := cmp.Or(err, api.CheckExpression(asked.Form.Get("q"))); err != nil {
			return nil, err
		}
		q := &question{Query: asked, recipes: e.newRecipes(asked, period)}
		q.logs.Period, q.spans.Period = period, period
		terms, err := termsOf(asked.Form.Get("q"))
		for i := 0; i < len(terms) && err == nil; i++ {
			err = add(q, terms[i])
		}
		if err != nil {
			return nil, api.Invalid("%.300v", err)
		}
		if err := asked.CheckReadable(period); err != nil {
			return nil, err
		}
		return answer(ctx, q)
	}
}

// periodOf reads the parameters from and to. Without them it is the last hour.
func periodOf(q *api.Query) (table.Period, error) {
	const form = "an RFC 3339 time"
	period := table.Period{Until: time.Now()}
	err := api.Param(q, "to", &period.Until, api.ParseRFC3339, form)
	period.Since = period.Until.Add(-time.Hour)
	switch err := cmp.Or(err, api.Param(q, "from", &period.Since, api.ParseRFC3339, form)); {
	case err != nil:
		return period, err
	case !period.Since.Before(period.Until):
		return period, api.Invalid("the start of the time range must be before its end")
	}
	if err := analysis.CheckPeriod(period); err != nil {
		return period, api.Invalid("%v", err)
	}
	return period, nil
}

// limitOf reads the parameter limit.
func limitOf(q *api.Query, usual, most int) (int, error) {
	if err := q.Count("limit", &usual); err != nil || usual <= most {
		return usual, err
	}
	return 0, api.Invalid("the parameter limit may be at most %d", most)
}

// stepsOf reads the parameter steps, which is about the most that the period is cut into.
func (q *question) stepsOf(period table.Period) (analysis.Steps, error) {
	most := 60
	if err := q.Count("steps", &most); err != nil {
		return analysis.Steps{}, err
	}
	return analysis.RoundSteps(period, min(most, 240)), nil
}
