package rows

import (
	"time"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/table/role"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
)

// Source says where an envelope column finds its value: in a request header, else in a
// resource attribute, else in the default.
type Source struct{ Header, Attribute, Default string }

// Envelope holds the configured sources, by column.
type Envelope map[string]Source

// These columns name a record's stream.
const (
	ProjectColumn = "stream_group_name"
	SourceColumn  = "stream_name"
)

var envelopeColumns = []struct {
	name, doc string
	stream    func(request.Stream) string
	unset     func(*Row) string // the value when no source has one
}{
	{ProjectColumn, "The stream's project.", func(s request.Stream) string { return s.Project }, nil},
	{SourceColumn, "The stream's source.", func(s request.Stream) string { return s.Source }, nil},
	{"site_id", "As `envelope` says.", nil, nil},
	{"device_id", "As `envelope` says; unconfigured, the resource attribute `device.id`.", nil, nil},
	{"batch_id", "As `envelope` says, else the ingest date.", nil,
		func(r *Row) string { return r.Time.Format(time.DateOnly) }},
	{"message_id", "As `envelope` says, else unique to the request.", nil,
		func(r *Row) string { return r.ID.String() }},
	{"workspace_id", "The stream's workspace.", func(s request.Stream) string { return s.Workspace }, nil},
}

// EnvelopeColumns lists the columns that can be given a Source.
func EnvelopeColumns() []string {
	var names []string
	for _, c := range envelopeColumns {
		names = append(names, c.name)
	}
	return names
}

func (e Envelope) columns() []Column {
	var columns []Column
	for _, spec := range envelopeColumns {
		source, configured := e[spec.name]
		if !configured && spec.name == "device_id" {
			source.Attribute = "device.id"
		}
		per := perRequest
		if source.Attribute != "" {
			per = perResource
		}
		columns = append(columns, column(spec.name, text, per, spec.doc, func(r *Row, c cell) {
			switch {
			case spec.stream != nil && spec.stream(r.Stream) != "":
				c.SetString(spec.stream(r.Stream))
			case r.Headers[spec.name] != "":
				c.SetString(r.Headers[spec.name])
			case source.Attribute != "" && r.resourceText(c, source.Attribute): // which has set the cell
			case source.Default != "" || spec.unset == nil:
				c.SetText(source.Default)
			default:
				c.SetString(spec.unset(r))
			}
		}))
	}
	return append(columns, column(IngestTimeColumn, vector.Timestamp, perRequest, "When the request was accepted.",
		func(r *Row, c cell) { c.SetLong(r.Time.UnixMicro()) }).as(role.IngestTime))
}
