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

// parsers holds a parser for the OTTL context of each signal.
var parsers = [...]func(text string) (Condition, error){
	request.Logs: parserOf(ottllog.NewParser, ottllog.EnablePathContextNames(),
		func(r *request.Record) *ottllog.TransformContext {
			return ottllog.NewTransformContext(r.ResourceLogs, r.ScopeLogs, r.Log)
		}),
	request.Metrics: parserOf(ottldatapoint.NewParser, ottldatapoint.EnablePathContextNames(),
		func(r *request.Record) *ottldatapoint.TransformContext {
			return ottldatapoint.NewTransformContext(r.ResourceMetrics, r.ScopeMetrics, r.Metric, r.Point())
		}),
	request.Traces: parserOf(ottlspan.NewParser, ottlspan.EnablePathContextNames(),
		func(r *request.Record) *ottlspan.TransformContext {
			return ottlspan.NewTransformContext(r.ResourceSpans, r.ScopeSpans, r.Span)
		}),
}

// ParseCondition reads an OTTL condition on the records of a signal.
func ParseCondition(text string, signal request.Signal) (Condition, error) {
	return parsers[signal](text)
}

func parserOf[K interface{ Close() }](
	create func(map[string]ottl.Factory[K], component.TelemetrySettings, ...ottl.Option[K]) (ottl.Parser[K], error),
	prefixed ottl.Option[K], enter func(*request.Record) K,
) func(string) (Condition, error) {
	settings := component.TelemetrySettings{Logger: zap.NewNop()}
	parse := func(text string, options ...ottl.Option[K]) (Condition, error) {
		parser, err := create(ottlfuncs.StandardConverters[K](), settings, options...)
		if err != nil {
			return nil, err
		}
		condition, err := parser.ParseCondition(text)
		return evaluator(condition, enter), err
	}
	return func(text string) (Condition, error) {
		condition, err := parse(text, prefixed)
		if err == nil {
			return condition, nil
		}
		// Older conditions say severity_number for log.severity_number.
		if older, failure := parse(text); failure == nil {
			return older, nil
		}
		return nil, err
	}
}

func evaluator[K interface{ Close() }](condition *ottl.Condition[K], enter func(*request.Record) K) Condition {
	return func(r *request.Record) (holds bool, err error) {
		defer func() {
			// The record is already in the journal, so a panic would stop the collector at every start.
			if cause := recover(); cause != nil {
				holds, err = false, fmt.Errorf("%v", cause)
			}
		}()
		in := enter(r)
		defer in.Close()
		return condition.Eval(context.Background(), in)
	}
}

// Where returns a table's filter. A condition that fails on a record counts as false.
func Where(text string, signals []request.Signal) (func(*rows.Row) bool, error) {
	conditions := make([]Condition, len(request.Signals))
	for _, signal := range signals {
		condition, err := ParseCondition(text, signal)
		if err != nil {
			const fault = "%q is no condition on %s (a table's signals say which it must fit): %w"
			return nil, fmt.Errorf(fault, text, signal, err)
		}
		conditions[signal] = condition
	}
	return func(r *rows.Row) bool {
		holds, err := conditions[r.Signal](&r.Record)
		if err != nil {
			r.Report(rows.Problem{Kind: rows.ConditionFailed, Subject: "where", Cause: err})
		}
		return holds && err == nil
	}, nil
}
