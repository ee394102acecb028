package records

import (
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
)

// SpanKind is a span's part in a call.
type SpanKind uint8

// The kinds have OTLP's numbers.
const (
	InternalSpan SpanKind = 1 + iota
	ServerSpan
	ClientSpan
	ProducerSpan
	ConsumerSpan
)

var kindNames = []string{"", "internal", "server", "client", "producer", "consumer"}

// String returns a name such as server, or "" if the kind is not given.
func (k SpanKind) String() string { return kindNames[k] }

// SpanKinds reads a span's kind, however the schema spells it.
func (t Table) SpanKinds() Field[SpanKind] {
	var kinds vector.Memo[SpanKind]
	named := func(text string) SpanKind {
		return SpanKind(max(slices.Index(kindNames, strings.TrimPrefix(strings.ToLower(text), "span_kind_")), 0))
	}
	return Field[SpanKind]{[]string{t.Column.SpanKind}, func(batch arrow.RecordBatch) func(int) SpanKind {
		column := vector.Named(batch, t.Column.SpanKind)
		if !vector.IsText(column) {
			return func(int) SpanKind { return 0 }
		}
		return kinds.OverNullable(column, named)
	}}
}
