package explorer

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/otel-lakehouse/lakehouse/internal/read/ddl"
	"github.com/otel-lakehouse/lakehouse/internal/read/patterns"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/match"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/records"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
)

var literal, identifier = ddl.DuckDB.Literal, ddl.DuckDB.Identifier

// from returns the clauses of DuckDB's SQL that pick the rows of the period which meet some conditions.
func (r recipes) from(conditions []string) string {
	var tables []string
	for _, name := range r.tables {
		if folder, isArchive := strings.CutPrefix(name, "archive."); isArchive {
			tables = append(tables, "archive."+identifier(folder))
		} else {
			tables = append(tables, identifier(name))
		}
	}
	source := tables[0]
	if len(tables) > 1 {
		source = "(from " + strings.Join(tables, " union all by name from ") + ")"
	}
	period := fmt.Sprintf("otel_timestamp >= %s and otel_timestamp < %s",
		literal(exact(r.period.Since)), literal(exact(r.period.Until)))
	return "from " + source + "\nwhere " + strings.Join(append([]string{period}, conditions...), "\n  and ")
}

// among returns no condition for no values.
func among(column string, values []string) []string {
	if len(values) == 0 {
		return nil
	}
	if slices.Contains(values, "") {
		column = "coalesce(" + column + ", '')"
	}
	return []string{column + " in (" + joined(values, literal) + ")"}
}

func valueOf(key string) string { return "otel_attributes[" + literal(key) + "]" }

// firstOf gives the value of the first of some attributes that a record has.
func firstOf(keys []string) string { return "coalesce(" + joined(keys, valueOf) + ")" }

func joined(values []string, spell func(string) string) string {
	spelled := make([]string, len(values))
	for i, value := range values {
		spelled[i] = spell(value)
	}
	return strings.Join(spelled, ", ")
}

// attributeConditions takes the columns in which the records may have attributes.
func attributeConditions(c match.Condition, columns string) (conditions []string) {
	valuesOf := func(key string) string { return "attribute_values(" + literal(key) + ", " + columns + ")" }
	for _, key := range slices.Sorted(maps.Keys(c.Attributes)) {
		conditions = append(conditions, "list_has_any("+valuesOf(key)+", ["+joined(c.Attributes[key], literal)+"])")
	}
	for _, one := range c.Comparisons {
		// SQL sorts NaN above every number.
		form := "list_bool_or([nullif(try_cast(v as double), 'NaN') %s %s::double\n    for v in %s])"
		if one.Operator == "!=" {
			form = "list_bool_and([v %s %s for v in %s])"
		}
		conditions = append(conditions, fmt.Sprintf(form, one.Operator, literal(one.Value), valuesOf(one.Key)))
	}
	return conditions
}

// levelCondition goes by the names of levels too, if some logs of the period may have no number.
func (q *question) levelCondition() string {
	byNumber := fmt.Sprint("otel_severity_number >= ", int(q.logs.Severity))
	if !slices.ContainsFunc(q.Table.Readable(q.period), func(f table.File) bool { return !q.Table.HasSeverities(f) }) {
		return byNumber
	}
	const either = "(%s or coalesce(otel_severity_number, 0) <= 0\n" +
		"    and upper(trim(coalesce(nullif(otel_severity_text, ''), %s)))\n    in (%s))"
	return fmt.Sprintf(either, byNumber, firstOf(records.LevelKeys), joined(q.logs.Severity.NamesAtLeast(), literal))
}

// logRows picks those that the search finds.
func (q *question) logRows() string {
	l := q.logs
	trace := "coalesce(otel_trace_id, lpad(replace(lower(" + firstOf(records.TraceIDKeys) + "), '-', ''), 32, '0'))"
	conditions := slices.Concat(among("otel_service_name", l.Services), among(trace, l.TraceIDs),
		attributeConditions(l.Attributes, "otel_attributes, otel_restore"))
	if q.Table.IsOf(request.Logs) != nil {
		conditions = append(conditions, "otel_severity_number is not null")
	}
	if l.Severity > 0 {
		conditions = append(conditions, q.levelCondition())
	}
	const everything = "concat_ws(chr(10), otel_body, array_to_string(map_values(otel_attributes), chr(10)))"
	for _, word := range l.Words {
		conditions = append(conditions, fmt.Sprintf("has_word(%s, %s)", everything, literal(word)))
	}
	for _, text := range l.Texts {
		conditions = append(conditions, fmt.Sprintf("contains(lower(%s), lower(%s))", everything, literal(text)))
	}
	for _, pattern := range l.Patterns {
		like := strings.NewReplacer(patterns.Wildcard, "_%", `\`, `\\`, "%", `\%`, "_", `\_`).Replace(pattern)
		conditions = append(conditions, "otel_body like "+literal(like)+` escape '\'`)
	}
	return q.from(conditions)
}

const durationInSQL = "(otel_end_time_unix_nano - otel_start_time_unix_nano) / 1e6"

// onlySpans returns no condition for a table that has nothing else.
func (q *question) onlySpans() []string {
	if q.Table.IsOf(request.Traces) == nil {
		return nil
	}
	return []string{"otel_span_kind is not null"}
}

func (q *question) spanRows() string {
	s := q.spans
	conditions := slices.Concat(among("otel_service_name", s.Services), among("otel_span_name", s.Names),
		attributeConditions(s.Attributes, "otel_attributes, otel_restore, otel_events, otel_links"))
	conditions = append(conditions, q.onlySpans()...)
	if s.Failed {
		conditions = append(conditions, "otel_status_code = "+literal(records.FailedStatus))
	}
	if s.MinDuration > 0 {
		conditions = append(conditions, fmt.Sprint(durationInSQL, " >= ", length(s.MinDuration)))
	}
	if s.MaxDuration > 0 {
		conditions = append(conditions, fmt.Sprint(durationInSQL, " <= ", length(s.MaxDuration)))
	}
	return q.from(conditions)
}

// tracesSQL describes whole traces as search.Traces does, from the spans within their margin.
func (q *question) tracesSQL(limit int) string {
	const rootFirst = "order by otel_parent_span_id is not null, otel_start_time_unix_nano"
	const columns = "select otel_trace_id, min(otel_timestamp) as start,\n" +
		"  first(otel_service_name " + rootFirst + ") as service,\n" +
		"  first(otel_span_name " + rootFirst + ") as name,\n" +
		"  duration_ms(min(otel_start_time_unix_nano), max(otel_end_time_unix_nano)) as ms,\n" +
		"  count(*) as spans, count(*) filter (otel_status_code = 'Error') as errors\n"
	margin, _ := q.Table.Margin(q.period)
	around := q.recipes
	around.period = records.Widened(q.period, margin)
	isFound := "otel_trace_id in (\nselect otel_trace_id " + q.spanRows() + "\n)"
	rows := around.from(append(q.onlySpans(), isFound))
	return fmt.Sprintf("%s%s\ngroup by otel_trace_id order by start desc, otel_trace_id limit %d", columns, rows, limit)
}

// ratesSQL counts the same spans as analysis.Services does.
func (q *question) ratesSQL(byOperation bool) string {
	const figures = ", count(*) as spans,\n  count(*) filter (otel_status_code = 'Error') as errors,\n" +
		"  quantile_disc(" + durationInSQL + ", 0.95) as p95_ms"
	if byOperation {
		return "select otel_service_name, otel_span_name" + figures + "\n" + q.spanRows() +
			"\ngroup by all order by all"
	}
	const isRequest = "otel_span_kind in ('Server', 'Consumer') or coalesce(otel_parent_span_id, '') = ''"
	return "select otel_service_name" + figures + "\n" + q.spanRows() + "\ngroup by otel_service_name, " + isRequest +
		"\nqualify row_number() over (partition by otel_service_name\n  order by " + isRequest + " desc) = 1" +
		"\norder by all"
}
