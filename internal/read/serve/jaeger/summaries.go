package jaeger

import (
	"cmp"
	"context"

	"github.com/otel-lakehouse/lakehouse/internal/read/serve/api"
)

type traceSummary struct {
	TraceID       string           `json:"traceId"`
	RootService   string           `json:"rootServiceName"`
	RootOperation string           `json:"rootOperationName"`
	Start         int64            `json:"minStartTimeUnixNano,string"`
	End           int64            `json:"maxEndTimeUnixNano,string"`
	Spans         int              `json:"spanCount"`
	Errors        int              `json:"errorSpanCount"`
	Orphans       int              `json:"orphanSpanCount"`
	Services      []serviceSummary `json:"services"`
}

type serviceSummary struct {
	Name   string `json:"name"`
	Spans  int    `json:"spanCount"`
	Errors int    `json:"errorSpanCount"`
}

// getTraceSummaries rebuilds no span, so its memory does not depend on how large the spans are.
func getTraceSummaries(ctx context.Context, q *api.Query) (any, error) {
	s, err := v3Search(q)
	if err != nil {
		return nil, err
	}
	found, err := s.find(ctx, q)
	summaries := make([]traceSummary, len(found))
	for i, trace := range found {
		summaries[i] = traceSummary{
			TraceID: trace.ID, RootService: cmp.Or(trace.Service, noService), RootOperation: trace.Name,
			Start: trace.Start.UnixNano(), End: trace.End.UnixNano(),
			Spans: trace.Spans, Errors: trace.Errors, Orphans: trace.Orphans,
		}
		for _, one := range trace.Services {
			of := serviceSummary{cmp.Or(one.Name, noService), one.Spans, one.Errors}
			summaries[i].Services = append(summaries[i].Services, of)
		}
	}
	return map[string]any{"summaries": summaries}, err
}
