package analysis

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/otel-lakehouse/lakehouse/internal/read/search"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/records"
)

// Field is an attribute of some logs.
type Field struct {
	Key string
	// Share is that of the logs which have it.
	Share float64
	// Values are the most frequent, of at least Distinct.
	Values   []Value
	Distinct int
}

// Value is one that a share of all the logs have.
type Value struct {
	Text  string
	Share float64
}

const fieldLogs, topValues = 20_000, 8

// Fields returns those of the logs that a query finds: the service, and then those that most logs have.
func Fields(ctx context.Context, t records.Table, q search.LogQuery) ([]Field, Sample, error) {
	where, err := q.Condition(t)
	if err != nil {
		return nil, Sample{}, err
	}
	scan, sample, err := sampleOf(ctx, t, q.Period, where, fieldLogs)
	counts := newValueCounts(t)
	if err == nil {
		err = counts.read(ctx, scan, 0, map[string]records.Field[string]{records.ServiceKey: t.Services()})
	}
	var fields []Field
	for key, ofKey := range counts.byKey {
		f := Field{Key: key, Share: float64(ofKey.having[0]) / float64(sample.Taken), Distinct: len(ofKey.byValue)}
		for text, count := range ofKey.byValue {
			f.Values = append(f.Values, Value{text, float64(count[0]) / float64(sample.Taken)})
		}
		slices.SortFunc(f.Values, func(a, b Value) int {
			return cmp.Or(cmp.Compare(b.Share, a.Share), strings.Compare(a.Text, b.Text))
		})
		f.Values = slices.Clone(f.Values[:min(len(f.Values), topValues)])
		fields = append(fields, f)
	}
	rank := func(f Field) float64 {
		if f.Key == records.ServiceKey {
			return 2
		}
		return f.Share
	}
	slices.SortFunc(fields, func(a, b Field) int {
		return cmp.Or(cmp.Compare(rank(b), rank(a)), strings.Compare(a.Key, b.Key))
	})
	return fields, sample, err
}
