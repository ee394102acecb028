package jaeger

import (
	"context"
	"fmt"
	"math"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/read/search"
	"github.com/otel-lakehouse/lakehouse/internal/read/serve/api"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/role"
	"github.com/otel-lakehouse/lakehouse/internal/table/scanner"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/restore"
)

// foundTrace has a trace's spans, and says what may be missing from them.
type foundTrace struct {
	ptrace.Traces
	warnings []string
}

// tracesByID fails if it finds none. The hint is where it looks first: clients give it in various units.
func tracesByID(ctx context.Context, q *api.Query, hint table.Period, texts ...string) ([]foundTrace, error) {
	ids := make([]string, len(texts))
	for i, text := range texts {
		id, err := search.ParseTraceID(text)
		if err != nil {
			return nil, api.Invalid("%.200v", err)
		}
		ids[i] = id
	}
	if hint.Since.After(role.Earliest) && hint.Until.After(hint.Since) {
		margin, isWhole := q.Table.Margin(hint)
		if files, err := q.Files(search.Widened(hint, margin)); err == nil && !isWhole {
			traces, err := readTraces(ctx, q, scanner.Scan{Files: files}, ids)
			if err != nil || len(traces) > 0 {
				return withMargin(traces, margin), err
			}
		}
	}
	files, err := q.Files(table.Period{})
	if err != nil {
		return nil, err
	}
	traces, err := readTraces(ctx, q, scanner.Scan{Files: files}, ids)
	if err == nil && len(traces) == 0 {
		err = api.NotFound("trace not found")
	}
	return traces, err
}

// withMargin says how far the traces' spans were looked for, unless that is zero.
func withMargin(traces []foundTrace, margin time.Duration) []foundTrace {
	const warning = "Any spans after a pause of more than %v are missing. A lookup by id, with no times, finds them."
	for i := 0; i < len(traces) && margin > 0; i++ {
		traces[i].warnings = append(traces[i].warnings, fmt.Sprintf(warning, margin))
	}
	return traces
}

// smallestCut is the least memory that a trace is cut to. If such traces do not fit, no outlier is to blame.
const smallestCut = 256 << 10

// readTraces rebuilds the spans of some traces from a scan's files and period. It keeps the order of the ids.
// If they do not fit into the query's memory, it reads them again, and keeps less of the largest.
func readTraces(ctx context.Context, q *api.Query, scan scanner.Scan, ids []string) ([]foundTrace, error) {
	scan.Columns, scan.Where = q.Table.FileColumns(), search.AnyOf(traceColumn, ids)
	for most := math.MaxInt; ; {
		r := &traceReader{query: q, most: most, byID: map[string]*rebuiltTrace{}}
		for _, id := range ids {
			r.byID[id] = &rebuiltTrace{Rebuilder: restore.NewRebuilder()}
		}
		err := q.Table.EachBatch(ctx, scan, r.add)
		if err == nil {
			return r.take(ids), nil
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
	query  *api.Query
	most   int // the size at which a trace takes only its roots
	byID   map[string]*rebuiltTrace
	owners vector.Memo[*rebuiltTrace]
	isFull bool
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
	traceIDs, kinds := vector.Named(batch, traceColumn), vector.Named(batch, kindColumn)
	ownerOf := r.owners.Over(traceIDs, func(id string) *rebuiltTrace { return r.byID[id] })
	rowsOf := map[*rebuiltTrace][]int32{}
	for _, row := range live {
		if traceIDs.IsValid(int(row)) && kinds.IsValid(int(row)) && ownerOf(int(row)) != nil {
			rowsOf[ownerOf(int(row))] = append(rowsOf[ownerOf(int(row))], row)
		}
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
	parents := vector.Named(batch, parentColumn)
	for _, row := range rows {
		before := to.size()
		if isRoot := parents.IsNull(int(row)); before >= r.most && !isRoot {
			to.leftOut++
			continue
		}
		if err := to.Add(int(row)); err != nil {
			return fmt.Errorf("a span of table %s cannot be rebuilt: %w", r.query.Table.Name, err)
		}
		if err := r.query.Hold(to.size() - before); err != nil {
			r.isFull = true
			return err
		}
	}
	return nil
}

func (r *traceReader) take(ids []string) (traces []foundTrace) {
	for _, id := range ids {
		for _, rebuilt := range r.byID[id].Take() {
			found := foundTrace{Traces: rebuilt.Traces}
			if leftOut, kept := r.byID[id].leftOut, found.SpanCount(); leftOut > 0 {
				const warning = "Only %d of the trace's %d spans fit into --max-memory. `lakehouse trace` shows all."
				found.warnings = []string{fmt.Sprintf(warning, kept, kept+leftOut)}
			}
			traces = append(traces, found)
		}
	}
	return traces
}
