package jaeger

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/otel-lakehouse/lakehouse/internal/read/serve/api"
)

// The columns of the otel schema that this package names.
const (
	serviceColumn = "otel_service_name"
	nameColumn    = "otel_span_name"
	kindColumn    = "otel_span_kind" // It is null in the rows of other signals.
	traceColumn   = "otel_trace_id"
	spanColumn    = "otel_span_id"
	parentColumn  = "otel_parent_span_id"
)

// noService is the translator's name for a resource without one.
const noService = "OTLPResourceNoServiceName"

func services(ctx context.Context, q *api.Query) (names []string, _ error) {
	found, err := recent(ctx, q, serviceColumn, kindColumn)
	for _, cells := range found {
		if cells[1] != "" {
			names = append(names, cmp.Or(cells[0], noService))
		}
	}
	slices.Sort(names)
	return slices.Compact(names), err
}

type operation struct {
	Name     string `json:"name"`
	SpanKind string `json:"spanKind"`
}

// operations returns those of a service by name. The kind may be empty.
func operations(ctx context.Context, q *api.Query, service, kind string) (operations []operation, _ error) {
	if service == "" {
		return nil, api.Invalid("the parameter service is required")
	}
	found, err := recent(ctx, q, serviceColumn, kindColumn, nameColumn)
	for _, cells := range found {
		o := operation{Name: cells[2], SpanKind: strings.ToLower(cells[1])}
		if cmp.Or(cells[0], noService) == service && o.SpanKind != "" && (kind == "" || kind == o.SpanKind) {
			operations = append(operations, o)
		}
	}
	slices.SortFunc(operations, func(a, b operation) int {
		return cmp.Or(strings.Compare(a.Name, b.Name), strings.Compare(a.SpanKind, b.SpanKind))
	})
	return slices.Compact(operations), err
}

func recent(ctx context.Context, q *api.Query, columns ...string) ([]api.Cells, error) {
	files, err := q.Recent()
	if err != nil {
		return nil, err
	}
	return q.Distinct(ctx, files, columns...)
}
