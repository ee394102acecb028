package service

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/confmap"
	"go.yaml.in/yaml/v3"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/render"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/service/settings"
	"github.com/otel-lakehouse/lakehouse/internal/table/role"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rows"
)

func parse(t *testing.T, text string) (*settings.Lake, error) {
	raw := map[string]any{"url": "lake"}
	require.NoError(t, yaml.Unmarshal([]byte(text), &raw))
	lake := settings.Default()
	if err := confmap.NewFromStringMap(raw).Unmarshal(&lake); err != nil {
		return nil, err
	}
	return &lake, Check(&lake)
}

func template(content string) string {
	quoted, _ := json.Marshal(content)
	return "tables: [{name: t, columns: [{name: c, type: template, template: {content: " + string(quoted) + "}}]}]"
}

func TestAWrongSettingIsNamedWithWhatIsAllowed(t *testing.T) {
	for _, c := range []struct{ text, want string }{
		{"format: orc", `format: unknown value "orc"; use delta or hive`},
		{"schema: ecs", "use one of otel, spotflow, pinot, keboola"},
		{"commit: {size: lots}", `"lots" is no size`},
		{"commit: {interval: 0s}", "commit.interval: must be above zero"},
		{"url: s3://bucket", "journal.directory: a lake in a bucket needs one"},
		{"upkeep: {vacuum_after: 5m}", "upkeep.vacuum_after: must be at least 1h"},
		{"envelope: {colour: {default: x}}", "envelope.colour: unknown column"},
		{"envelope: {site_id: {header: Authorization}}", "never stored"},
		{"archive: {replicas: [./lake/]}", "archive.replicas[0]: is the archive itself"},
		{"archive: {workspace_id: ../x}", "archive.workspace_id"},
		{"promote: [{attribute: a, type: int128}]", `promote[0]: unknown type "int128"`},
		{"promote: [{attribute: otel.body}]", "columns otel_body and otel_body"},
		{"tables: [{name: a/b}]", "tables[0] (a/b): name"},
		{"tables: [{name: ''}]", "tables[0] (): name"},
		{"tables: [{name: t}, {name: T}]", "tables[1] (T): name: another table"},
		{"tables: [{name: archive}]", "for itself"},
		{"tables: [{name: t, streams: [shop]}]", "project/source"},
		{"tables: [{name: t, where: log.body == nil}]", "no condition on metrics"},
		{"tables: [{name: t, columns: [{name: c}]}]", "columns[0] (c): unknown type"},
		{"tables: [{name: logs, columns: [{name: c, type: path, path: bdoy}]}]", "no field bdoy"},
		{template("importstr 'secrets'"), "cannot import"},
		{template("local f() = f() tailstrict; f()"), "tailstrict"},
		{template("1 + nothing"), "nothing"},
	} {
		_, err := parse(t, c.text)
		require.ErrorContains(t, err, c.want, c.text)
	}
}

const span = `{"resourceSpans":[{
"resource":{"attributes":[{"key":"service.name","value":{"stringValue":"cart"}},{"key":"n","value":{"intValue":"1"}}]},
"scopeSpans":[{"scope":{"name":"lib"},"spans":[{
	"name":"pay","startTimeUnixNano":"1767268800500000000","events":[{"name":"retry"}],
	"attributes":[
		{"key":"big","value":{"intValue":"9007199254740993"}},
		{"key":"n","value":{"stringValue":"200"}},
		{"key":"word","value":{"stringValue":"teapot"}},
		{"key":"deep","value":{"kvlistValue":{"values":[
			{"key":"list","value":{"arrayValue":{"values":[{"doubleValue":0.1},{"boolValue":true}]}}}]}}}]}]}]}]}`

// convert returns the first table's row for the span, as JSON of the named columns, and the problems.
func convert(t *testing.T, text string, names ...string) (row string, problems []string) {
	lake, err := parse(t, text)
	require.NoError(t, err)
	return convertWith(t, lake, names...)
}

func convertWith(t *testing.T, lake *settings.Lake, names ...string) (row string, problems []string) {
	tables, err := BuildTables(lake)
	require.NoError(t, err)
	r, err := request.FromJSON(request.Traces, []byte(span))
	require.NoError(t, err)
	converter := rows.NewConverter(tables[0].Layout, func(p rows.Problem) { problems = append(problems, p.Kind) })
	converter.Append(r, 0, 1<<20)
	if converter.Rows() == 0 {
		return "", problems
	}
	var values []any
	for _, name := range names {
		values = append(values, vector.Value(vector.Named(converter.Batch(), name), 0))
	}
	return string(render.Object(names, values)), problems
}

func TestATemplateGivesTheSameWithAndWithoutTheInterpreter(t *testing.T) {
	for content, want := range map[string]string{
		"Body('resource')['service.name']": `"cart"`,
		"Body().scope.name":                `"lib"`,
		"Body('events')[0].name":           `"retry"`,
		"Body('timestamp')":                `"2026-01-01T12:00:00.5Z"`,
		"Body('attributes.deep.list[0]')":  `"0.1"`,
		"Body('attributes').deep":          `"{\"list\":[0.1,true]}"`,
		"Body('attributes')['absent']":     "null",
		"Body('parent_span_id')":           "null",
		"Body('severity_text')":            "null",
	} {
		for _, program := range []string{content, "local v = " + content + "; v"} {
			row, _ := convert(t, template(program), "c")
			require.Equal(t, `{"c":`+want+`}`, row, program)
		}
	}
	// Jsonnet's numbers are doubles, so only a look-up that stays out of it is exact.
	row, _ := convert(t, template("Body('attributes')['big']"), "c")
	require.JSONEq(t, `{"c":"9007199254740993"}`, row)
}

func TestAFailureOnARecordIsCountedAndCostsOnlyItsValue(t *testing.T) {
	endless := template("local f(n) = 1 + f(n); f(0)")
	withDefault := strings.Replace(endless, "name: c,", "name: c, default_value: 7, data_type: long,", 1)
	row, problems := convert(t, withDefault, "c")
	require.Equal(t, []any{`{"c":7}`, []string{rows.TemplateFailed}}, []any{row, problems})
	row, problems = convert(t, `tables: [{name: traces, where: 'Len(ParseJSON(span.name)) > 0'}]`)
	require.Equal(t, []any{"", []string{rows.ConditionFailed}}, []any{row, problems})
}

func TestAPromotedAttributeLeavesPinotsContextOnlyIfItConverts(t *testing.T) {
	const config = `
schema: pinot
tables: [{name: all}]
promote:
  - {attribute: n, type: long}
  - {attribute: word, type: long}
  - {attribute: deep}
  - {attribute: big, type: long}
  - {attribute: service.name}`
	row, problems := convert(t, config, "n", "word", "service.name", "context", "signal")
	const want = `{"n":200,"word":null,"service.name":"cart","context":"{\"word\":\"teapot\"}","signal":"traces"}`
	require.JSONEq(t, want, row)
	require.Equal(t, []string{rows.NotConvertible}, problems)
}

func TestAPromotedColumnGetsTheRoleThatItsNameImplies(t *testing.T) {
	lake, err := parse(t, "{schema: spotflow, promote: [{attribute: trace.id}], tables: [{name: logs}]}")
	require.NoError(t, err)
	tables, _ := BuildTables(lake)
	require.Equal(t, []string{"trace_id"}, role.LookedUp(tables[0].Layout.Schema))
}

func TestOnlyADeltaTablesRecordsExpireByTheirOwnTime(t *testing.T) {
	for format, want := range map[string]time.Duration{"delta": time.Hour, "hive": 0} {
		lake := settings.Default()
		lake.Format, lake.Retention = format, time.Hour
		tables, err := BuildTables(&lake)
		require.NoError(t, err)
		require.Equal(t, want, tables[0].Layout.Retention)
	}
}

func TestOnlyATableThatGetsSortedHasTheIDsOfSeries(t *testing.T) {
	for format, want := range map[string]bool{"delta": true, "hive": false} {
		lake, err := parse(t, "{tables: [{name: t, signals: [metrics]}], format: "+format+"}")
		require.NoError(t, err)
		tables, err := BuildTables(lake)
		require.NoError(t, err)
		require.Equal(t, want, tables[0].Layout.Schema.HasField(rows.SeriesColumn))
	}
}
