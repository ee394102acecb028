package analysis

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/read/search"
	"github.com/otel-lakehouse/lakehouse/internal/table/scanner"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/records"
)

// Rates has the traffic of a service or of an operation in each step.
type Rates struct {
	Name    string
	BySteps []Traffic
}

// Total is that of all the steps.
func (r Rates) Total() (total Traffic) {
	for _, traffic := range r.BySteps {
		total.Include(traffic)
	}
	return total
}

// Counts are those of Total, which takes longer.
func (r Rates) Counts() (spans, errors int64) {
	for _, traffic := range r.BySteps {
		spans, errors = spans+traffic.Spans, errors+traffic.Errors
	}
	return spans, errors
}

func (r *Rates) include(other []Traffic) {
	r.BySteps = append(r.BySteps, make([]Traffic, len(other)-len(r.BySteps))...)
	for step, traffic := range other {
		r.BySteps[step].Include(traffic)
	}
}

// ServiceRates counts the requests that a service has taken: its server and consumer spans, and the roots of traces.
// If the query has found none of those, it counts all its spans.
type ServiceRates struct {
	Rates
	// Operations count all its spans by their names, the busiest first.
	Operations []Rates
}

// Services returns the rates of the spans that a query finds, in the order of their services' names.
// It takes no sample.
//
// MostCells bounds the operations times the steps. Further operations count as Other, and so do further services
// once as many again are taken. That is mostly met where the names of spans have ids in them.
func Services(
	ctx context.Context, t records.Table, q search.TraceQuery, steps Steps, mostCells int,
) ([]ServiceRates, error) {
	where, err := q.Condition(t)
	if err != nil {
		return nil, err
	}
	c := &rateCounter{
		Table: t, steps: steps, mostOperations: min(mostCells/steps.Count, 10_000), rates: map[operation][]Traffic{},
		times: t.Times(), durations: t.Durations(), kinds: t.SpanKinds(),
		services: t.Services(), names: records.Texts(t.Column.SpanName),
	}
	scan := scanner.Scan{
		Files: t.Readable(q.Period), Period: q.Period, Where: where,
		Columns: t.Only(c.durations.Columns, c.kinds.Columns, c.services.Columns, c.names.Columns,
			[]string{t.Column.Status, t.Column.ParentID}),
	}
	if err := t.EachBatch(ctx, scan, c.add); err != nil {
		return nil, err
	}
	return c.byService(), nil
}

type operation struct {
	service, name string
	isRequest     bool
}

type rateCounter struct {
	records.Table
	steps          Steps
	mostOperations int
	rates          map[operation][]Traffic

	times           records.Field[time.Time]
	durations       records.Field[time.Duration]
	kinds           records.Field[records.SpanKind]
	services, names records.Field[string]
}

func (c *rateCounter) add(batch arrow.RecordBatch, live []int32) error {
	timeOf, durationOf, kindOf := c.times.Over(batch), c.durations.Over(batch), c.kinds.Over(batch)
	serviceOf, nameOf := c.services.Over(batch), c.names.Over(batch)
	statuses, parents := vector.Named(batch, c.Column.Status), vector.Named(batch, c.Column.ParentID)
	const perCell = 48
	growth := -perCell * c.steps.Count * len(c.rates)
	for _, number := range live {
		row, kind := int(number), kindOf(int(number))
		isRequest := kind == records.ServerSpan || kind == records.ConsumerSpan || vector.Text(parents, row) == ""
		bySteps := c.ratesOf(operation{serviceOf(row), nameOf(row), isRequest})
		hasFailed := vector.Text(statuses, row) == records.FailedStatus
		growth += bySteps[c.steps.Of(timeOf(row))].add(durationOf(row), hasFailed)
	}
	return c.Hold(growth + perCell*c.steps.Count*len(c.rates))
}

func (c *rateCounter) ratesOf(o operation) []Traffic {
	switch known := c.rates[o]; {
	case known != nil:
		return known
	case len(c.rates) >= c.mostOperations && o.name != Other:
		return c.ratesOf(operation{o.service, Other, o.isRequest})
	case len(c.rates) >= 2*c.mostOperations && o.service != Other:
		return c.ratesOf(operation{Other, Other, o.isRequest})
	}
	c.rates[o] = make([]Traffic, c.steps.Count)
	return c.rates[o]
}

func (c *rateCounter) byService() (all []ServiceRates) {
	operations := slices.SortedFunc(maps.Keys(c.rates), func(a, b operation) int {
		return cmp.Or(strings.Compare(a.service, b.service), strings.Compare(a.name, b.name))
	})
	for _, o := range operations {
		if len(all) == 0 || all[len(all)-1].Name != o.service {
			all = append(all, ServiceRates{Rates: Rates{Name: o.service}})
		}
		s := &all[len(all)-1]
		if o.isRequest {
			s.include(c.rates[o])
		}
		if last := len(s.Operations) - 1; last >= 0 && s.Operations[last].Name == o.name {
			s.Operations[last].include(c.rates[o])
		} else {
			s.Operations = append(s.Operations, Rates{o.name, c.rates[o]})
		}
	}
	for i := range all {
		all[i].finish()
	}
	return all
}

func (s *ServiceRates) finish() {
	hasRequests, spans := s.BySteps != nil, map[string]int64{}
	for _, o := range s.Operations {
		if spans[o.Name], _ = o.Counts(); !hasRequests {
			s.include(o.BySteps)
		}
	}
	slices.SortStableFunc(s.Operations, func(a, b Rates) int { return cmp.Compare(spans[b.Name], spans[a.Name]) })
}
