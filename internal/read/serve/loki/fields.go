package loki

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/prometheus/prometheus/model/labels"

	"github.com/otel-lakehouse/lakehouse/internal/read/serve/api"
	"github.com/otel-lakehouse/lakehouse/internal/read/serve/logql"
)

// field is a label that logs have as metadata, or that a parser can make of their lines.
type field struct {
	Label       string `json:"label"`
	Type        string `json:"type"`
	Cardinality int    `json:"cardinality"`
	// Parsers is null for metadata.
	Parsers  []string `json:"parsers"`
	JSONPath []string `json:"jsonPath,omitempty"`

	values map[string]bool
}

// detection finds the fields in the newest lines of a query.
type detection struct {
	query *api.Query
	// limit is the most fields, or if only one is wanted the most values.
	limit  int
	only   string
	fields map[string]*field
}

const usualLinesDetected, mostLinesDetected = 1000, 5000

func getDetectedFields(ctx context.Context, q *api.Query) (any, error) {
	d := detection{query: q}
	err := d.run(ctx)
	found := []*field{}
	for _, name := range slices.Sorted(maps.Keys(d.fields)) {
		found = append(found, d.fields[name])
	}
	return map[string]any{"fields": found, "limit": d.limit}, err
}

func getFieldValues(ctx context.Context, q *api.Query) (any, error) {
	d := detection{query: q, only: q.PathValue("name")}
	err := d.run(ctx)
	values := []string{}
	if f := d.fields[d.only]; f != nil {
		values = slices.Sorted(maps.Keys(f.values))
	}
	return map[string]any{"values": values[:min(len(values), d.limit)], "limit": d.limit}, err
}

func (d *detection) run(ctx context.Context) error {
	q, newest := d.query, lines{query: d.query, limit: usualLinesDetected}
	d.limit, d.fields = 1000, map[string]*field{}
	period, periodErr := periodOf(q, querySince)
	logs, err := parseLogs(q.Form.Get("query"))
	err = cmp.Or(err, periodErr,
		q.Count("line_limit", &newest.limit), q.Count("field_limit", &d.limit), q.Count("limit", &d.limit))
	if err != nil {
		return err
	}
	newest.limit = min(newest.limit, mostLinesDetected)
	found, err := newest.find(ctx, logs, period)
	var e logql.Entry
	for i := 0; i < len(found) && err == nil; i++ {
		err = cmp.Or(ctx.Err(), d.addLine(&e, &found[i]))
	}
	return err
}

// addLine parses the line anew, since the query's own stages do not tell which parser has made a label.
func (d *detection) addLine(e *logql.Entry, l *line) error {
	e.Reset(l.text, nil)
	for _, origin := range []logql.Origin{logql.Stream, logql.Metadata} {
		l.labels[origin].Range(func(label labels.Label) { e.Add(origin, label.Name, label.Value) })
	}
	parser, paths := logql.Detect(e)
	if made := l.labels[logql.Parsed].Get(d.only); made != "" && e.Labels.Get(d.only) == "" {
		e.Add(logql.Parsed, d.only, made)
	}
	size := 0
	for _, label := range e.Labels {
		isWanted := label.Name == d.only || d.only == "" && label.Origin != logql.Stream
		if !isWanted || d.fields[label.Name] == nil && len(d.fields) == d.limit {
			continue
		}
		f := d.fields[label.Name]
		if f == nil {
			f = &field{Label: label.Name, values: map[string]bool{}}
			d.fields[label.Name] = f
		}
		if label.Origin == logql.Parsed && !slices.Contains(f.Parsers, parser) {
			f.Parsers = append(f.Parsers, parser)
		}
		if f.JSONPath == nil {
			f.JSONPath = paths[label.Name]
		}
		size += f.add(label.Value)
	}
	return d.query.Hold(size)
}

// add returns the memory that the value takes. A field's type is one that all its values have.
func (f *field) add(value string) (size int) {
	if f.values[value] {
		return 0
	}
	f.values[value] = true
	f.Cardinality++
	switch kind := logql.TypeOf(value); {
	case f.Type == "" || f.Type == kind:
		f.Type = kind
	case f.Type == "int" && kind == "float" || f.Type == "float" && kind == "int":
		f.Type = "float"
	default:
		f.Type = "string"
	}
	const perValue = 48
	return perValue + len(value)
}
