package jaeger

import (
	"context"
	"fmt"
	"math"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/read/serve/api"
	"github.com/otel-lakehouse/lakehouse/internal/table/scanner"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/records"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/restore"
)

// smallestCut is the least memory that a trace is cut to. If such traces do not fit, no outlier is to blame.
const smallestCut = 256 << 10

// readTraces rebuilds the spans of some traces from a scan's files and period. It keeps the order of the ids.
// If they do not fit into the query's memory, it reads them again, and keeps less of the largest.
func readTraces(ctx context.Context, q *api.Query, scan scanner.Scan, ids []string) ([]foundTrace, error) {
	scan.Columns, scan.Where = q.Table.FileColumns(), q.Table.SpansOf(ids...)
	spanSizes := map[string]int{}
	for most := math.MaxInt; ; {
		r := &traceReader{query: q, most: most, spanSizes: spanSizes, byID: map[string]*rebuiltTrace{}}
		for _, id := range ids {
			r.byID[id] = &rebuiltTrace{Rebuilder: restore.NewRebuilder()}
		}
		err := q.Table.EachBatch(ctx, scan, r.add)
		if err == nil {
			return r.take(ids)
		}
		largest := 0
		for _, t := range r.byID {
			largest = max(largest, t.size())
			q.Release(t.size())
		}
		if most = min(most, largest) / 3 * 2; !r.isFull || most < smallestCut {
			return nil, err
		}
	}
}

// traceReader is one try at that.
type traceReader struct {
	query *api.Query
	// most is the size at which a trace takes only its roots and its failed spans. At twice that, it takes none.
	most int
	// spanSizes has, by their ids, the large spans that this try or an earlier one has met.
	spanSizes map[string]int
	byID      map[string]*rebuiltTrace
	owners    vector.Memo[*rebuiltTrace]
	isFull    bool
}

type rebuiltTrace struct {
	*restore.Rebuilder
	leftOut int // spans
}

// size is the memory that it takes as OTLP, in Jaeger's model and as JSON.
func (t *rebuiltTrace) size() int {
	const copies = 8
	return copies * (t.Bytes + t.LargeBytes)
}

func (r *traceReader) add(batch arrow.RecordBatch, live []int32) error {
	ownerOf := r.owners.Over(vector.Named(batch, traceColumn), func(id string) *rebuiltTrace { return r.byID[id] })
	rowsOf := map[*rebuiltTrace][]int32{}
	for _, row := range live {
		rowsOf[ownerOf(int(row))] = append(rowsOf[ownerOf(int(row))], row)
	}
	for owner, rows := range rowsOf {
		if err := r.addSpans(owner, batch, rows); err != nil {
			return err
		}
	}
	return nil
}

func (r *traceReader) addSpans(to *rebuiltTrace, batch arrow.RecordBatch, rows []int32) error {
	to.Use(batch)
	defer to.LetGo() // Otherwise each trace could keep a batch of its own in memory.
	ids, parents := vector.Named(batch, spanColumn), vector.Named(batch, parentColumn)
	statuses := vector.Named(batch, statusColumn)
	for _, row := range rows {
		before, id := to.size(), vector.Text(ids, int(row))
		isTelling := parents.IsNull(int(row)) || vector.Text(statuses, int(row)) == records.FailedStatus
		if before >= r.most && (!isTelling || before/2 >= r.most) || r.spanSizes[id] > r.most {
			to.leftOut++
			continue
		}
		if err := to.Add(int(row)); err != nil {
			return fmt.Errorf("a span of table %s cannot be rebuilt: %w", r.query.Table.Name, err)
		}
		if size := to.size() - before; size > smallestCut {
			r.spanSizes[strings.Clone(id)] = size
		}
		if err := r.query.Hold(to.size() - before); err != nil {
			r.isFull = true
			return err
		}
	}
	return nil
}

// take fails only if it has nothing to show. A trace of which no span fits is named in the warnings of the first.
func (r *traceReader) take(ids []string) (traces []foundTrace, _ error) {
	var unshown []string
	for _, id := range ids {
		rebuilt, leftOut := r.byID[id].Take(), r.byID[id].leftOut
		if len(rebuilt) == 0 {
			if leftOut > 0 {
				unshown = append(unshown, "No span of the trace "+id+" fits into --max-memory.")
			}
			continue
		}
		found := foundTrace{Traces: rebuilt[0].Traces}
		if kept := found.SpanCount(); leftOut > 0 {
			const warning = "Only %d of the trace's %d spans fit into --max-memory. `lakehouse trace` shows all."
			found.warnings = []string{fmt.Sprintf(warning, kept, kept+leftOut)}
		}
		traces = append(traces, found)
	}
	if len(traces) > 0 {
		traces[0].warnings = append(traces[0].warnings, unshown...)
	} else if len(unshown) > 0 {
		return nil, r.query.Limits.TooMuchMemory()
	}
	return traces, nil
}
