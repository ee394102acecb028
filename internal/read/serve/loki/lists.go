package loki

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/prometheus/prometheus/model/labels"

	"github.com/otel-lakehouse/lakehouse/internal/read/serve/api"
	"github.com/otel-lakehouse/lakehouse/internal/read/serve/logql"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/records"
)

// streamSet collects the streams that have logs in a request's period.
type streamSet struct {
	query *api.Query
	since time.Duration // the period's length, unless the request gives its start
	// withLines has the lines read too, so that their bytes can be counted.
	withLines      bool
	entries, bytes int64

	seen    map[string]bool // by the labels in the order of the resource's attributes
	streams []labels.Labels
	key     []byte
}

// find returns the streams that any of some selectors fits, in order. An empty selector fits all.
func (s *streamSet) find(ctx context.Context, selectors ...string) ([]labels.Labels, error) {
	s.seen = map[string]bool{}
	period, err := periodOf(s.query, s.since)
	if err != nil {
		return nil, err
	}
	for _, text := range selectors {
		parsed, err := parse(cmp.Or(text, "{}"))
		if err != nil {
			return nil, err
		}
		if parsed.Logs == nil || !parsed.Logs.IsOnlySelector() {
			return nil, api.Invalid("only a selector in braces is supported here, not %.100q", text)
		}
		r := reader{query: s.query, logs: parsed.Logs, period: period, streamsOnly: !s.withLines, visit: s.add}
		if err := r.readAll(ctx); err != nil {
			return nil, err
		}
	}
	slices.SortFunc(s.streams, labels.Compare)
	return slices.CompactFunc(s.streams, labels.Equal), nil
}

func (s *streamSet) add(_ records.Place, e *logql.Entry) error {
	s.entries, s.bytes = s.entries+1, s.bytes+int64(len(e.Line))
	stream := slices.DeleteFunc(e.Labels, func(l logql.Label) bool { return l.Origin != logql.Stream })
	s.key = appendKey(s.key[:0], stream...)
	if s.seen[string(s.key)] {
		return nil
	}
	const perStream = 128
	s.seen[string(s.key)], s.streams = true, append(s.streams, labelSet(stream))
	return s.query.Hold(perStream + 3*len(s.key))
}

func getSeries(ctx context.Context, q *api.Query) (any, error) {
	selectors := slices.Concat(q.Form["match[]"], q.Form["match"])
	if len(selectors) == 0 {
		selectors = []string{""}
	}
	streams, err := (&streamSet{query: q, since: listsSince}).find(ctx, selectors...)
	return api.List(streams), err
}

func getLabelNames(ctx context.Context, q *api.Query) (any, error) {
	streams, err := (&streamSet{query: q, since: listsSince}).find(ctx, q.Form.Get("query"))
	names := map[string]bool{}
	for _, stream := range streams {
		stream.Range(func(l labels.Label) { names[l.Name] = true })
	}
	return api.List(slices.Sorted(maps.Keys(names))), err
}

func getLabelValues(ctx context.Context, q *api.Query) (any, error) {
	streams, err := (&streamSet{query: q, since: listsSince}).find(ctx, q.Form.Get("query"))
	values := map[string]bool{}
	for _, stream := range streams {
		values[stream.Get(q.PathValue("name"))] = true
	}
	delete(values, "")
	return api.List(slices.Sorted(maps.Keys(values))), err
}

// getStats tells how much a selector has to read. A lake has no chunks, so it counts the files of the period.
func getStats(ctx context.Context, q *api.Query) (any, error) {
	s := streamSet{query: q, since: querySince, withLines: true}
	streams, err := s.find(ctx, q.Form.Get("query"))
	if err != nil {
		return nil, err
	}
	period, _ := periodOf(q, s.since)
	return map[string]int64{
		"streams": int64(len(streams)), "chunks": int64(len(q.Table.Within(period))), "entries": s.entries,
		"bytes": s.bytes,
	}, nil
}
