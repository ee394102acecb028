package jaeger

import (
	"cmp"
	"context"
	"hash/maphash"
	"slices"
	"strings"
	"time"
	"unique"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/read/serve/api"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/scanner"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
)

// dependency counts the spans of one service whose parents are of another.
type dependency struct {
	Parent    string `json:"parent"`
	Child     string `json:"child"`
	CallCount int    `json:"callCount"`
}

// dependencies counts the calls that began in a period.
func dependencies(ctx context.Context, q *api.Query, period table.Period) ([]dependency, error) {
	parentsLead, _ := q.Table.Margin(period)
	scan := scanner.Scan{
		Columns: table.Only(q.Table.Schema, serviceColumn, traceColumn, spanColumn, parentColumn),
		Period:  table.Period{Since: period.Since.Add(-parentsLead), Until: period.Until},
		Where:   q.Table.IsOf(request.Traces),
	}
	var err error
	if scan.Files, err = q.Files(scan.Period); err != nil {
		return nil, err
	}
	c := calls{query: q, since: period.Since, seed: maphash.MakeSeed()}
	if err := q.Table.EachBatch(ctx, scan, c.add); err != nil {
		return nil, err
	}
	return c.count(), nil
}

// calls joins spans with their parents. A span is known by a hash of its ids, so that it takes little memory.
type calls struct {
	query *api.Query
	since time.Time
	seed  maphash.Seed
	names vector.Memo[unique.Handle[string]]
	// spans has each span under its own hash, and children has it under its parent's.
	spans, children []hashedSpan
}

type hashedSpan struct {
	hash    uint64
	service unique.Handle[string]
}

var unnamed = unique.Make("")

func (c *calls) add(batch arrow.RecordBatch, live []int32) error {
	column := func(name string) arrow.Array { return vector.Named(batch, name) }
	services, times := column(serviceColumn), column("otel_timestamp")
	traces, spans, parents := column(traceColumn), column(spanColumn), column(parentColumn)
	nameOf, before := c.names.Over(services, unique.Make[string]), len(c.spans)+len(c.children)
	for _, number := range live {
		row := int(number)
		service := unnamed
		if services.IsValid(row) {
			service = nameOf(row)
		}
		under := func(ids arrow.Array) hashedSpan {
			both := [2]string{vector.Text(traces, row), vector.Text(ids, row)}
			return hashedSpan{maphash.Comparable(c.seed, both), service}
		}
		c.spans = append(c.spans, under(spans))
		if began, _ := vector.Int(times, row); parents.IsValid(row) && began >= c.since.UnixMicro() {
			c.children = append(c.children, under(parents))
		}
	}
	const perEntry = 20 // A slice has room to grow.
	return c.query.Hold(perEntry * (len(c.spans) + len(c.children) - before))
}

func (c *calls) count() (links []dependency) {
	byHash := func(a, b hashedSpan) int { return cmp.Compare(a.hash, b.hash) }
	slices.SortFunc(c.spans, byHash)
	counts := map[[2]unique.Handle[string]]int{}
	for _, child := range c.children {
		at, isFound := slices.BinarySearchFunc(c.spans, child, byHash)
		if isFound && c.spans[at].service != child.service {
			counts[[2]unique.Handle[string]{c.spans[at].service, child.service}]++
		}
	}
	for pair, count := range counts {
		links = append(links, dependency{cmp.Or(pair[0].Value(), noService), cmp.Or(pair[1].Value(), noService), count})
	}
	slices.SortFunc(links, func(a, b dependency) int {
		return cmp.Or(strings.Compare(a.Parent, b.Parent), strings.Compare(a.Child, b.Child))
	})
	return links
}
