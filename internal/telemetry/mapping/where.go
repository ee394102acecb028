// Package mapping builds what users define for a table: the condition that picks
// its records, and columns that read the flattened record.
package mapping

import (
	"context"
	"fmt"

	"github.com/open-telemetry/opentelemetry-collector-contrib/pkg/ottl"
	"github.com/open-telemetry/opentelemetry-collector-contrib/pkg/ottl/contexts/ottldatapoint"
	"github.com/open-telemetry/opentelemetry-collector-contrib/pkg/ottl/contexts/ottllog"
	"github.com/open-telemetry/opentelemetry-collector-contrib/pkg/ottl/contexts/ottlspan"
	"github.com/open-telemetry/opentelemetry-collector-contrib/pkg/ottl/ottlfuncs"
	"go.opentelemetry.io/collector/component"
	"go.uber.org/zap"

	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rows"
)

// Condition tests a record. It is safe for concurrent use.
type Condition func(*request.Record) (bool, error)

// ParseCondition reads an OTTL condition on the records of a signal.
func ParseCondition(text string, signal request.Signal) (Condition, error) {
	switch signal {
	case request.Logs:
		return parse(text, ottllog.NewParser, ottllog.EnablePathContextNames(), func(r *request.Record) *ottllog.TransformContext {
			return ottllog.NewTransformContext(r.ResourceLogs, r.ScopeLogs, r.Log)
		})
	case request.Metrics:
		return parse(text, ottldatapoint.NewParser, ottldatapoint.EnablePathContextNames(), func(r *request.Record) *ottldatapoint.TransformContext {
			return ottldatapoint.NewTransformContext(r.ResourceMetrics, r.ScopeMetrics, r.Metric, r.Point())
		})
	}
	return parse(text, ottlspan.NewParser, ottlspan.EnablePathContextNames(), func(r *request.Record) *ottlspan.TransformContext {
		return ottlspan.NewTransformContext(r.ResourceSpans, r.ScopeSpans, r.Span)
	})
}

type newParser[K any] func(map[string]ottl.Factory[K], component.TelemetrySettings, ...ottl.Option[K]) (ottl.Parser[K], error)

func parse[K interface{ Close() }](text string, create newParser[K], prefixed ottl.Option[K], enter func(*request.Record) K) (Condition, error) {
	try := func(options ...ottl.Option[K]) (*ottl.Condition[K], error) {
		parser, err := create(ottlfuncs.StandardConverters[K](), component.TelemetrySettings{Logger: zap.NewNop()}, options...)
		if err != nil {
			return nil, err
		}
		return parser.ParseCondition(text)
	}
	condition, err := try(prefixed)
	if err != nil {
		// Older conditions say severity_number for log.severity_number.
		if condition, _ = try(); condition == nil {
			return nil, err
		}
	}
	return func(r *request.Record) (holds bool, err error) {
		defer func() {
			// The record is already accepted: it must not stop the collector at every start.
			if cause := recover(); cause != nil {
				holds, err = false, fmt.Errorf("%v", cause)
			}
		}()
		in := enter(r)
		defer in.Close()
		return condition.Eval(context.Background(), in)
	}, nil
}

// Where returns a table's filter. A condition that fails on a record counts as false.
func Where(text string, signals []request.Signal) (func(*rows.Row) bool, error) {
	conditions := make([]Condition, len(request.Signals))
	for _, signal := range signals {
		var err error
		if conditions[signal], err = ParseCondition(text, signal); err != nil {
			return nil, fmt.Errorf("%q is no condition on %s (a table's signals say which it must fit): %w", text, signal, err)
		}
	}
	return func(r *rows.Row) bool {
		holds, err := conditions[r.Signal](&r.Record)
		if err != nil {
			r.Report(rows.Problem{Kind: rows.ConditionFailed, Subject: "where", Cause: err})
		}
		return holds && err == nil
	}, nil
}
