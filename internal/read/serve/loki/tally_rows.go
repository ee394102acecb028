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
	if t.takesEachRow() {
		return nil
	}
	for _, name := range t.needs.Labels {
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
	mayNameService := slices.Contains(t.needs.Labels, serviceLabel) && slices.Contains(serviceStandIns, name)
	return mayNameService || slices.Contains(t.needs.Labels, name)
}

// batchCount counts the classified rows of one batch.
type batchCount struct {
	*tally
	live      []int32
	counterOf counters
	byClass   []count // each is made when a row of its class is first counted
	// pending has what countAt has yet to count of each class, and waiting lists those classes.
	pending []amount
	waiting []int32
}

// stretchRows is how many neighbouring rows are tried as one. In a sorted file they mostly are of the same step.
const stretchRows = 128

// countByTime is for rows whose times matter.
func (b *batchCount) countByTime(ctx context.Context, batch arrow.RecordBatch) error {
	timeOf, boundsOf := b.query.Table.Times().Over(batch), b.query.Table.TimeBounds(batch)
	for start := 0; start < len(b.live); start += stretchRows {
		end := min(start+stretchRows, len(b.live))
		if first, last := boundsOf(b.live[start:end]); b.countsTheSame(first, last) {
			if err := b.countAt(ctx, first, start, end); err != nil {
				return err
			}
			continue
		}
		for i := start; i < end; i++ {
			if at := timeOf(int(b.live[i])); b.isDuring(at) {
				if err := b.countAt(ctx, at, i, i+1); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// countAt counts the live rows from start up to end as if they were all of one time.
// It calls each class's counter once, since that takes a lock.
func (b *batchCount) countAt(ctx context.Context, at time.Time, start, end int) error {
	if !b.counts(at) {
		return nil
	}
	if b.takesEachRow() {
		return b.countEach(ctx, at, b.live[start:end])
	}
	b.waiting = b.waiting[:0]
	for next := start; start < end; start = next {
		class := b.classes.Of[start]
		for next < end && b.classes.Of[next] == class {
			next++
		}
		if b.byClass[class] == nil {
			var err error
			if b.byClass[class], err = b.counterFor(ctx, b.live[start]); err != nil {
				return err
			}
		}
		if b.pending[class].logs == 0 {
			b.waiting = append(b.waiting, class)
		}
		b.pending[class].add(b.amountOf(b.live[start:next]))
	}
	for _, class := range b.waiting {
		if err := b.byClass[class](at, b.pending[class]); err != nil {
			return err
		}
		b.pending[class] = amount{}
	}
	return nil
}

// countEach is for rows of which no two are alike. A stage may have changed the line that it measures.
func (b *batchCount) countEach(ctx context.Context, at time.Time, some []int32) error {
	for _, row := range some {
		counter, err := b.counterFor(ctx, row)
		if err == nil {
			err = counter(at, amount{logs: 1, bytes: int64(len(b.entry.Line))})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// counterFor returns one that does nothing if the query does not keep the row.
func (b *batchCount) counterFor(ctx context.Context, row int32) (count, error) {
	entry, err := b.entryAt(ctx, int(row))
	if entry == nil {
		return countNothing, err
	}
	return b.counterOf(entry)
}

func (b *batchCount) amountOf(some []int32) amount {
	sum := amount{logs: int64(len(some))}
	for i := 0; i < len(some) && b.withBytes; i++ {
		sum.bytes += int64(len(vector.Text(b.bodies, int(some[i]))))
	}
	return sum
}
