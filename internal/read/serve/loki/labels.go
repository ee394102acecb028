package loki

import (
	"cmp"
	"encoding/binary"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/prometheus/prometheus/model/labels"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/read/serve/logql"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/records"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/restore"
)

const (
	serviceLabel   = "service_name"
	levelLabel     = "detected_level"
	unknownService = "unknown_service"
)

// fields are the metadata that a log's own fields give, under Loki's names.
var fields = [...]struct{ label, column string }{
	{"severity_text", "otel_severity_text"}, {"severity_number", severityColumn},
	{"trace_id", "otel_trace_id"}, {"span_id", "otel_span_id"}, {"flags", "otel_flags"},
	{"scope_name", "otel_scope_name"}, {"scope_version", "otel_scope_version"}, {"event_name", "otel_event_name"},
	{"observed_timestamp", "otel_observed_time_unit_nano"},
}

func fieldColumns() (names []string) {
	for _, field := range fields {
		names = append(names, field.column)
	}
	return names
}

// fieldColumn returns the column of the field that gives a label, or "".
func fieldColumn(label string) string {
	for _, field := range fields {
		if field.label == label {
			return field.column
		}
	}
	return ""
}

// labeller gives the rows of a batch their labels. The texts may share the batch's memory.
type labeller struct {
	columns    [len(fields)]arrow.Array
	severities arrow.Array
	names      map[string]string // by key
	levels     map[string]string // by the source's own name for each

	// resource is the last one that was seen, and stream has its labels. Neighbouring rows mostly share it.
	resource []restore.Attribute
	stream   logql.Entry
}

func (l *labeller) use(batch arrow.RecordBatch) {
	*l = labeller{names: map[string]string{}, levels: map[string]string{}}
	l.severities = vector.Named(batch, severityColumn)
	for i, field := range fields {
		l.columns[i] = vector.Named(batch, field.column)
	}
}

func (l *labeller) nameOf(key string) string {
	name, isKnown := l.names[key]
	if !isKnown {
		name = logql.LabelName(key)
		l.names[key] = name
	}
	return name
}

// streamOf returns labels that are valid until the next call.
func (l *labeller) streamOf(resource []restore.Attribute) logql.Labels {
	if len(l.stream.Labels) > 0 && slices.Equal(resource, l.resource) {
		return l.stream.Labels
	}
	l.resource = append(l.resource[:0], resource...)
	l.stream.Reset("", nil)
	for _, a := range resource {
		if a.Key == records.ServiceKey { // It wins over a key that gives the same label.
			l.stream.Add(logql.Stream, serviceLabel, a.Text)
		}
	}
	for _, a := range resource {
		l.stream.Add(logql.Stream, l.nameOf(a.Key), a.Text)
	}
	if l.stream.Labels.Get(serviceLabel) == "" {
		l.stream.Add(logql.Stream, serviceLabel, standInService(l.stream.Labels))
	}
	return l.stream.Labels
}

// serviceStandIns are the labels from which Loki takes a missing service's name, in its order.
var serviceStandIns = strings.Fields(`service app application app_name name app_kubernetes_io_name
	container container_name k8s_container_name component workload job k8s_job_name`)

func standInService(stream logql.Labels) string {
	for _, name := range serviceStandIns {
		if value := stream.Get(name); value != "" {
			return value
		}
	}
	return unknownService
}

func (l *labeller) addMetadata(e *logql.Entry, levels restore.Levels, row int) {
	for i, field := range fields {
		text := vector.Text(l.columns[i], row)
		if n, _ := vector.Int(l.columns[i], row); n != 0 {
			text = strconv.FormatInt(n, 10)
		}
		e.Add(logql.Metadata, field.label, text)
	}
	for _, attributes := range [...][]restore.Attribute{levels.Record, levels.Scope} {
		for _, a := range attributes {
			e.Add(logql.Metadata, l.nameOf(a.Key), a.Text)
		}
	}
	if e.Labels.Get(levelLabel) == "" {
		e.Add(logql.Metadata, levelLabel, l.levelOf(e, row))
	}
}

// levelNames are those by which Grafana colours a log. A severity that is unknown has none.
var levelNames = func() map[records.Severity]string {
	names := map[records.Severity]string{}
	for s := records.LevelTrace; s.Level() != 0; s++ {
		names[s] = strings.ToLower(s.Level().String())
	}
	return names
}()

// levelSources are the labels that levelOf goes by.
var levelSources = []string{"severity_number", "severity_text", "level", "log_level"}

// levelOf goes by the severity, or else by the name of a level that the log has.
func (l *labeller) levelOf(e *logql.Entry, row int) string {
	severity, _ := vector.Int(l.severities, row)
	if level := levelNames[records.Severity(severity)]; level != "" {
		return level
	}
	given := cmp.Or(e.Labels.Get("severity_text"), e.Labels.Get("level"), e.Labels.Get("log_level"))
	level, isKnown := l.levels[given]
	if !isKnown {
		level = cmp.Or(levelNames[records.SeverityNamed(given)], "unknown")
		l.levels[given] = level
	}
	return level
}

// labelSet copies labels into Prometheus's form, which is sorted.
func labelSet(from logql.Labels) labels.Labels {
	builder := labels.NewScratchBuilder(len(from))
	for _, l := range from {
		builder.Add(strings.Clone(l.Name), strings.Clone(l.Value))
	}
	builder.Sort()
	return builder.Labels()
}

// appendKey adds to a map's key what tells one list of labels from another. The order counts.
func appendKey(key []byte, from ...logql.Label) []byte {
	for _, l := range from {
		key = append(binary.AppendUvarint(append(append(key, l.Name...), '='), uint64(len(l.Value))), l.Value...)
	}
	return key
}
