package loki

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/otel-lakehouse/lakehouse/internal/read/patterns"
	"github.com/otel-lakehouse/lakehouse/internal/read/serve/api"
	"github.com/otel-lakehouse/lakehouse/internal/read/serve/logql"
	"github.com/otel-lakehouse/lakehouse/internal/table"
)

// Of more than mostLinesMined, about that many are picked at random. An answer has the mostPatterns.
const mostLinesMined, mostPatterns = 100_000, 300

func getPatterns(ctx context.Context, q *api.Query) (any, error) {
	text := q.Form.Get("query")
	period, periodErr := periodOf(q, querySince)
	step, stepErr := stepOf(q, period)
	logs, err := parseLogs(text)
	if err := cmp.Or(err, periodErr, stepErr); err != nil {
		return nil, err
	}
	total, err := countLines(ctx, q, logs, text, period)
	const perLine = 1 << 10 // if it has a pattern of its own
	if err := cmp.Or(err, q.Hold(min(perLine*total, patterns.MostBytes))); err != nil {
		return nil, err
	}
	m := &mining{Miner: patterns.Miner{Step: (step + time.Second - 1).Truncate(time.Second)}} // The answer has seconds.
	t := tally{reader: newReader(q, logs, period), result: m, by: logql.Needs{Line: true}}
	t.oneIn = max(1, (total+mostLinesMined-1)/mostLinesMined)
	if err := t.run(ctx); err != nil {
		return nil, err
	}
	type pattern struct {
		Pattern string     `json:"pattern"`
		Samples [][2]int64 `json:"samples"`
	}
	var answer []pattern
	found := m.Patterns()
	for _, p := range found[:min(len(found), mostPatterns)] {
		one := pattern{Pattern: p.Text}
		for _, sample := range p.Samples {
			one.Samples = append(one.Samples, [2]int64{sample.Time.Unix(), sample.Count * int64(t.oneIn)})
		}
		answer = append(answer, one)
	}
	return api.List(answer), nil
}

// countLines counts those with an error too, as a query for the lines would give them.
func countLines(ctx context.Context, q *api.Query, logs *logql.Logs, text string, period table.Period) (int, error) {
	sum := logql.Sum(logs, text, false, logql.Grouping{}, period.Until.Sub(period.Since))
	c := newCounter(q, sum, steps{start: period.Until.Add(-1), every: time.Second, count: 1})
	c.countsFaults = true
	matrix, err := c.run(ctx)
	if len(matrix) == 0 {
		return 0, err
	}
	return int(matrix[0].Floats[0].F), err
}

// mining is the result of a tally that takes each row by itself.
type mining struct {
	mu sync.Mutex
	patterns.Miner
}

func (*mining) counts(time.Time) bool           { return true }
func (*mining) isOneMoment(_, _ time.Time) bool { return false }
func (m *mining) share() result                 { return m }

func (m *mining) counterOf(e *logql.Entry) (count, error) {
	return func(at time.Time, _ amount) error {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.Add(e.Line, at)
		return nil
	}, nil
}
