package jaeger

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/jaegertracing/jaeger-idl/model/v1"
	translator "github.com/open-telemetry/opentelemetry-collector-contrib/pkg/translator/jaeger"
)

// These types are the JSON form of Jaeger's model. Times and durations are in microseconds.
type (
	trace struct {
		TraceID   string             `json:"traceID"`
		Spans     []span             `json:"spans"`
		Processes map[string]process `json:"processes"`
		Warnings  []string           `json:"warnings,omitempty"`
	}
	span struct {
		TraceID       string      `json:"traceID"`
		SpanID        string      `json:"spanID"`
		Flags         uint32      `json:"flags,omitempty"`
		OperationName string      `json:"operationName"`
		References    []reference `json:"references"`
		StartTime     int64       `json:"startTime"`
		Duration      int64       `json:"duration"`
		Tags          []tag       `json:"tags"`
		Logs          []log       `json:"logs"`
		ProcessID     string      `json:"processID"`
		Warnings      []string    `json:"warnings,omitempty"`
	}
	reference struct {
		RefType string `json:"refType"`
		TraceID string `json:"traceID"`
		SpanID  string `json:"spanID"`
	}
	process struct {
		ServiceName string `json:"serviceName"`
		Tags        []tag  `json:"tags"`
	}
	log struct {
		Timestamp int64 `json:"timestamp"`
		Fields    []tag `json:"fields"`
	}
	tag struct {
		Key   string `json:"key"`
		Type  string `json:"type"`
		Value any    `json:"value"`
	}
)

// each converts a list. Unlike an append in a loop, it never gives null in JSON.
func each[From, To any](items []From, convert func(From) To) []To {
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

func inJaegersModel(traces []foundTrace) []trace { return each(traces, traceOf) }

func traceOf(found foundTrace) trace {
	t := trace{Processes: map[string]process{}, Warnings: found.warnings}
	for i, batch := range translator.ProtoFromTraces(found.Traces) {
		processID := fmt.Sprint("p", i+1)
		t.Processes[processID] = process{cmp.Or(batch.Process.ServiceName, noService), each(batch.Process.Tags, tagOf)}
		for _, s := range batch.Spans {
			t.TraceID, t.Spans = traceID(s.TraceID), append(t.Spans, spanOf(s, processID))
		}
	}
	slices.SortFunc(t.Spans, func(a, b span) int {
		return cmp.Or(cmp.Compare(a.StartTime, b.StartTime), strings.Compare(a.SpanID, b.SpanID))
	})
	t.Spans[0].Warnings = found.warnings // Grafana shows only those of spans.
	return t
}

// traceID keeps the leading zeros that Jaeger drops, so that a link to the trace's logs finds them.
func traceID(id model.TraceID) string { return fmt.Sprintf("%016x%016x", id.High, id.Low) }

func spanOf(s *model.Span, processID string) span {
	return span{
		TraceID: traceID(s.TraceID), SpanID: s.SpanID.String(), Flags: uint32(s.Flags), OperationName: s.OperationName,
		StartTime: max(s.StartTime.UnixMicro(), 0), Duration: max(s.Duration.Microseconds(), 0),
		References: each(s.References, referenceOf), Tags: each(s.Tags, tagOf), Logs: each(s.Logs, logOf),
		ProcessID: processID,
	}
}

func referenceOf(r model.SpanRef) reference {
	return reference{r.RefType.String(), traceID(r.TraceID), r.SpanID.String()}
}

func logOf(l model.Log) log { return log{max(l.Timestamp.UnixMicro(), 0), each(l.Fields, tagOf)} }

// largestExact is the largest integer that JavaScript reads exactly.
const largestExact = 1<<53 - 1

// tagOf writes a number as text where JSON or JavaScript would lose it.
func tagOf(pair model.KeyValue) tag {
	t := tag{pair.Key, strings.ToLower(pair.VType.String()), pair.Value()}
	switch value := t.Value.(type) {
	case int64:
		if value > largestExact || value < -largestExact {
			t.Value = strconv.FormatInt(value, 10)
		}
	case float64:
		if math.IsNaN(value) || math.IsInf(value, 0) {
			t.Type, t.Value = "string", fmt.Sprint(value)
		}
	case []byte:
		t.Value = append([]byte{}, value...)
	}
	return t
}
