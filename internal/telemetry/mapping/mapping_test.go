package mapping_test

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/mapping"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rows"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/sample"
)

var logsOnly = []request.Signal{request.Logs}

func oneLog() *request.Record {
	r := request.New(request.Logs)
	r.Time = time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)
	at := r.AppendScope("", "")
	at.Resource.Attributes().PutStr("service.name", "cart")
	at.Scope.SetName("library")
	at.AppendEmpty()
	at.Log.SetSeverityNumber(plog.SeverityNumberError)
	at.Log.Body().SetStr("paid")
	at.Attributes.PutStr("status", "200")
	at.Attributes.PutEmptySlice("ids").AppendEmpty().SetInt(1<<53 + 1)
	return at
}

func path(text, dataType string, fallback any) mapping.Column {
	return mapping.Column{Type: "path", Path: text, DataType: dataType, DefaultValue: fallback}
}

func template(content string, fallback any) mapping.Column {
	return mapping.Column{Type: "template", Template: mapping.Template{Content: content}, DefaultValue: fallback}
}

func TestAColumnGivesItsValueOrItsDefault(t *testing.T) {
	for _, c := range []struct {
		column  mapping.Column
		want    any
		problem string
	}{
		{column: path("body", "", nil), want: "paid"},
		{column: path("scope.name", "", nil), want: "library"},
		{column: path("resource['service.name']", "", nil), want: "cart"},
		{column: path("attributes.status", "long", nil), want: int64(200)},
		{column: path("attributes.ids[0]", "long", nil), want: int64(1<<53 + 1)},
		{column: path("attributes.ids[1]", "long", nil), want: nil},
		{column: path("attributes.absent", "", "none"), want: "none"},
		{column: path("body", "long", -1), want: int64(-1), problem: rows.NotConvertible},
		{column: template("Body('attributes').status", nil), want: "200"},
		{column: template("std.asciiUpper(Body('body')) + Body('trace_id', '!')", nil), want: "PAID!"},
		{column: template("Body('trace_id') + '!'", "failed"), want: "failed", problem: rows.TemplateFailed},
		{column: mapping.Column{Type: "datetime"}, want: "2026-01-02T03:04:05Z"},
	} {
		c.column.Name = "c"
		declared, err := c.column.Declare(logsOnly)
		require.NoError(t, err, "%+v", c.column)
		layout, err := rows.NewLayout(map[request.Signal][]rows.Column{request.Logs: {declared[request.Logs]}}, nil)
		require.NoError(t, err)
		var problem string
		converter := rows.NewConverter(layout, func(p rows.Problem) { problem = p.Kind })
		converter.Append(oneLog().Request, 0, math.MaxInt)
		require.Equal(t, c.want, vector.Value(converter.Batch().Column(0), 0), "%+v", c.column)
		require.Equal(t, c.problem, problem, "%+v", c.column)
	}
}

func TestAFaultyColumnIsRefused(t *testing.T) {
	for want, column := range map[string]mapping.Column{
		"unknown type \"sql\"":     {Type: "sql"},
		"path is empty":            path("", "", nil),
		"has no field bodie":       path("bodie", "", nil),
		"cannot be read from":      path("attributes[", "", nil),
		"data_type: unknown":       path("body", "decimal", nil),
		"default_value is no long": path("body", "long", "many"),
		"cannot import":            template("importstr 'other.txt'", nil),
		"template:1:5 Unknown":     template("1 + nothing", nil),
		"cannot use tailstrict":    template("local f(x) = f(x) tailstrict; f(1)", nil),
	} {
		_, err := column.Declare(logsOnly)
		require.ErrorContains(t, err, want)
	}
}

func TestEachSignalHasItsOwnConditions(t *testing.T) {
	conditions := map[request.Signal]string{
		request.Logs:    "log.severity_number >= SEVERITY_NUMBER_INFO",
		request.Metrics: `metric.name == "shop.requests"`,
		request.Traces:  "kind == SPAN_KIND_SERVER", // the older form, without its context
	}
	for own, text := range conditions {
		for _, signal := range request.Signals {
			condition, err := mapping.ParseCondition(text, signal)
			if signal != own {
				require.Error(t, err, "%s on %s", text, signal)
				continue
			}
			require.NoError(t, err)
			var first request.Record
			first.Walk(sample.NewShop(1).Next(signal, 1), func() bool { return false })
			holds, err := condition(&first)
			require.NoError(t, err)
			require.True(t, holds, text)
		}
	}
}

func TestAConditionThatFailsIsFalseAndReported(t *testing.T) {
	where, err := mapping.Where(`Substring(log.body, 100, 5) == "x"`, logsOnly)
	require.NoError(t, err)
	var problem rows.Problem
	require.False(t, where(&rows.Row{Record: *oneLog(), Report: func(p rows.Problem) { problem = p }}))
	require.Equal(t, rows.ConditionFailed, problem.Kind)

	_, err = mapping.Where("log.severity_number > 1", request.Signals)
	require.ErrorContains(t, err, "is no condition on metrics")
}
