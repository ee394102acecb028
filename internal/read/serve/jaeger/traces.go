package jaeger

import (
	"context"
	"fmt"
	"time"

	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/otel-lakehouse/lakehouse/internal/read/serve/api"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/role"
	"github.com/otel-lakehouse/lakehouse/internal/table/scanner"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/records"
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
		id, err := records.ParseTraceID(text)
		if err != nil {
			return nil, api.Invalid("%.200v", err)
		}
		ids[i] = id
	}
	if hint.Since.After(role.Earliest) && hint.Until.After(hint.Since) {
		margin, isWhole := q.Table.Margin(hint)
		if files, err := q.Files(records.Widened(hint, margin)); err == nil && !isWhole {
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
