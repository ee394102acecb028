package rows

import (
	"encoding/base64"
	"fmt"
	"slices"

	"go.opentelemetry.io/collector/pdata/xpdata/entity"

	"github.com/otel-lakehouse/lakehouse/internal/request"
)

// The restore columns. docs/replay.md gives their format; package restore reads them.
const (
	RestoreScopeColumn = "otel_restore_scope"
	RestoreColumn      = "otel_restore"
)

var restoreColumns = []Column{
	column(RestoreScopeColumn, text, perMetric, "What else it takes to rebuild the resource, scope and metric.", fillRestoreScope),
	column(RestoreColumn, text, perRecord, "What else it takes to rebuild the record.", fillRestore),
}

type restoreState struct {
	lossy  [request.RecordLevel]bool
	plain  int32 // the id of the scope's value, which its ordinary metrics share
	cached bool
}

func fillRestoreScope(r *Row, c cell) {
	state := &r.restore
	metadata := r.Signal == request.Metrics && r.Metric.Metadata().Len() > 0
	ordinary := !metadata && !r.text.lostSomething()
	if state.cached = state.cached && r.Changed == request.MetricLevel; state.cached && ordinary {
		c.SetInt(state.plain)
		return
	}
	b := append(append(r.scratch(), `{"v":1,"resource":"`...), r.merged.resource.types...)
	b = append(append(append(b, `","scope":"`...), r.merged.scope.types...), '"')
	if r.ResourceSchemaURL != "" {
		b = r.text.quote(append(b, `,"resourceSchemaUrl":`...), r.ResourceSchemaURL)
	}
	if r.ScopeSchemaURL != "" {
		b = r.text.quote(append(b, `,"scopeSchemaUrl":`...), r.ScopeSchemaURL)
	}
	if metadata {
		b = r.text.object(append(b, `,"metadata":`...), r.Metric.Metadata(), nil)
		b = append(append(append(b, `,"metadataTypes":"`...), r.text.types...), '"')
	}
	if r.text.lostSomething() || slices.Contains(state.lossy[request.ResourceLevel:request.MetricLevel], true) ||
		r.Resource.DroppedAttributesCount() > 0 || r.Scope.DroppedAttributesCount() > 0 || entity.ResourceEntityRefs(r.Resource).Len() > 0 {
		b, ordinary = append(appendOTLP(append(b, `,"otlp":"`...), r.enclosure()), '"'), false
	}
	r.text.buffer = append(b, '}')
	id := c.Dictionary.AddBytes(r.text.buffer)
	if c.SetInt(id); ordinary {
		state.plain, state.cached = id, true
	}
}

func fillRestore(r *Row, c cell) {
	b, whole := r.appendDropped(r.text.types), r.text.lostSomething()
	if whole {
		b = appendOTLP(append(b[:0], ';'), r.alone())
	}
	if len(r.merged.hidden) > 0 {
		if !whole {
			b = append(b, ';')
		}
		b = append(append(append(b, ';'), r.merged.hidden...), ']')
	}
	if r.text.types = b; len(b) > 0 {
		c.SetBytes(b)
	}
}

// appendDropped adds the record's own dropped counts, if it has any.
func (r *Row) appendDropped(b []byte) []byte {
	var attributes, events, links uint32
	switch r.Signal {
	case request.Logs:
		attributes = r.Log.DroppedAttributesCount()
	case request.Traces:
		attributes, events, links = r.Span.DroppedAttributesCount(), r.Span.DroppedEventsCount(), r.Span.DroppedLinksCount()
	}
	if attributes|events|links == 0 {
		return b
	}
	return fmt.Appendf(b, "#%d,%d,%d", attributes, events, links)
}

func appendOTLP(b []byte, part *request.Request) []byte {
	data, _ := part.Proto() // Marshalling pdata does not fail.
	return base64.StdEncoding.AppendEncode(b, data)
}

// enclosure returns a request of the record's resource, scope and metric, around an empty record.
func (r *Row) enclosure() *request.Request {
	part := request.New(r.Signal)
	into := part.AppendScopeOf(&r.Record)
	into.AppendMetricOf(&r.Record)
	into.AppendEmpty()
	return part
}

// alone returns a request of the record and nothing else.
func (r *Row) alone() *request.Request {
	part := request.New(r.Signal)
	into := part.AppendScope("", "")
	if into.Instrument = r.Instrument; r.Signal == request.Metrics {
		into.AppendMetric(0, false)
	}
	into.AppendCopy(&r.Record)
	return part
}
