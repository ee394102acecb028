package loki

import (
	"context"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/read/serve/logql"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rows"
)

// classify sorts a batch's rows into those whose entries agree in the labels that matter.
func (t *tally) classify(batch arrow.RecordBatch, live []int32) error {
	t.classes.Reset(live)
	if t.byAll {
		t.classes.Separate()
		return nil
	}
	for _, name := range t.names {
		t.classes.SplitBy(vector.Named(batch, fieldColumn(name)))
	}
	attributes, isMap := vector.Named(batch, attributesColumn).(*array.Map)
	if !t.hasLevels || !isMap {
		t.classes.SplitBy(t.services)
		return nil
	}
	// These tell which attributes are the resource's, and have the hidden ones.
	t.classes.SplitBy(vector.Named(batch, rows.RestoreScopeColumn))
	t.classes.SplitBy(vector.Named(batch, rows.RestoreColumn))
	ofResource, err := t.resourceSizes(live)
	if err == nil {
		t.classes.SplitByEntries(attributes, t.givesLabel, func(class int32) int { return ofResource[class] })
	}
	return err
}

// resourceSizes returns, for each class, how many of its attributes count whatever their keys.
func (t *tally) resourceSizes(live []int32) ([]int, error) {
	sizes, isKnown := make([]int, t.classes.Count), make([]bool, t.classes.Count)
	for i := 0; i < len(live) && t.byStream; i++ {
		if class := t.classes.Of[i]; !isKnown[class] {
			levels, err := t.levelsAt(int(live[i]))
			if err != nil {
				return nil, err
			}
			sizes[class], isKnown[class] = len(levels.Resource), true
		}
	}
	return sizes, nil
}

// givesLabel reports whether an attribute can change a label that matters.
func (t *tally) givesLabel(key string) bool {
	name := logql.LabelName(key)
	mayNameService := slices.Contains(t.names, serviceLabel) && slices.Contains(serviceStandIns, name)
	return mayNameService || slices.Contains(t.names, name)
}

// counterAt returns the counter for a row, which does nothing if the query does not keep it.
func (t *tally) counterAt(ctx context.Context, row int32, counterOf counters) (count, error) {
	entry, err := t.entryAt(ctx, int(row))
	if entry == nil {
		return countNothing, err
	}
	return counterOf(entry), nil
}

func (t *tally) amountOf(some []int32) amount {
	sum := amount{logs: int64(len(some))}
	for i := 0; i < len(some) && t.withBytes; i++ {
		sum.bytes += int64(len(vector.Text(t.bodies, int(some[i]))))
	}
	return sum
}

// countEach is for rows whose times matter.
func (t *tally) countEach(ctx context.Context, live []int32, timeOf func(int) time.Time, of counters) (err error) {
	byClass := make([]count, t.classes.Count)
	for i, row := range live {
		at, class := timeOf(int(row)), t.classes.Of[i]
		if !t.isDuring(at) {
			continue
		}
		if byClass[class] == nil {
			if byClass[class], err = t.counterAt(ctx, row, of); err != nil {
				return err
			}
		}
		if err := byClass[class](at, t.amountOf(live[i:i+1])); err != nil {
			return err
		}
		if t.byAll { // No other row is of its class, and a counter holds a copy of the labels.
			byClass[class] = nil
		}
	}
	return nil
}

// countAll is for rows that all count as if they were of one time.
func (t *tally) countAll(ctx context.Context, live []int32, at time.Time, of counters) error {
	sizes, members := make([]amount, t.classes.Count), make([]int32, t.classes.Count)
	for start, end := 0, 0; start < len(live); start = end {
		class := t.classes.Of[start]
		for end < len(live) && t.classes.Of[end] == class {
			end++
		}
		sizes[class].add(t.amountOf(live[start:end]))
		members[class] = live[start]
	}
	for class, size := range sizes {
		if size.logs == 0 {
			continue
		}
		counter, err := t.counterAt(ctx, members[class], of)
		if err == nil {
			err = counter(at, size)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
