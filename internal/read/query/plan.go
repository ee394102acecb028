package query

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/expr"
)

// DuckDB's C API tells a table function nothing of the filters above it. Its optimised plan does: there,
// views and macros are expanded, constants are computed, and each filter has moved as near its table as it may.
// This file reads that plan, as json_serialize_plan gives it. What it does not know, it takes to hold for every row.

type operator struct {
	Type        string
	Children    []operator
	Expressions []expression
	// A filter passes on only these of its input's columns, or all if there are none.
	ProjectionMap []int `json:"projection_map"`

	// These describe a call of a table function.
	Function   qualifiedName `json:"qname"`
	Parameters []constant
	Names      []string
	Columns    []struct{ Index uint64 } `json:"column_indexes"`
	// ProjectionIDs is to Columns what ProjectionMap is to a filter's input.
	ProjectionIDs []int `json:"projection_ids"`
}

type qualifiedName struct{ Path []string }

// isBuiltIn reports whether it names this function of DuckDB's own.
func (n qualifiedName) isBuiltIn(name string) bool {
	return slices.Equal(n.Path, []string{"system", "main", name})
}

type sqlType struct{ ID string }

type expression struct {
	Type       string
	ReturnType sqlType `json:"return_type"`
	Children   []expression
	Function   qualifiedName `json:"qname"`
	Index      int           // of a column
	Value      constant      // of a constant
	Details    struct {
		LowerInclusive bool `json:"lower_inclusive"`
		UpperInclusive bool `json:"upper_inclusive"`
	} `json:"function_data"`
}

type constant struct {
	Type  sqlType
	Value json.RawMessage
}

// planReader collects, for each table, a filter that holds for every row that the plan may use.
type planReader struct {
	// utc says that a cast between dates and times keeps the moment that we would give them.
	utc     bool
	filters map[string][]expr.Expr // one for each scan of the table
}

// filtersOf reports whether DuckDB has given the plan.
func filtersOf(serialized string, utc bool) (_ map[string]expr.Expr, isPlanned bool) {
	var parsed struct{ Plans []operator }
	if json.Unmarshal([]byte(serialized), &parsed) != nil || len(parsed.Plans) == 0 {
		return nil, false
	}
	r := planReader{utc: utc, filters: map[string][]expr.Expr{}}
	for _, plan := range parsed.Plans {
		r.visit(plan)
	}
	filters := map[string]expr.Expr{}
	for name, ofScans := range r.filters {
		if filter := expr.Or(ofScans...); filter != nil {
			filters[name] = filter
		}
	}
	return filters, true
}

func (r *planReader) visit(o operator) {
	if s, ok := r.filteredScan(o); ok {
		r.filters[s.table] = append(r.filters[s.table], s.filter)
		return
	}
	for _, child := range o.Children {
		r.visit(child)
	}
}

// filteredScan is a scan with the filters that stand right above it.
type filteredScan struct {
	table   string
	columns []string // the names of those that it passes on
	filter  expr.Expr
}

func (r *planReader) filteredScan(o operator) (s filteredScan, ok bool) {
	if o.Type == "LOGICAL_FILTER" && len(o.Children) == 1 {
		s, ok = r.filteredScan(o.Children[0])
		for _, condition := range o.Expressions {
			s.filter = expr.And(s.filter, r.filter(condition, s.columns))
		}
		s.columns = pick(s.columns, o.ProjectionMap)
		return s, ok
	}
	if o.Type != "LOGICAL_GET" || !o.Function.isBuiltIn(standIn) || len(o.Parameters) == 0 {
		return s, false
	}
	mark, _ := o.Parameters[0].value().(string)
	if s.table, ok = strings.CutPrefix(mark, standInMark); !ok {
		return s, false
	}
	for _, column := range o.Columns {
		s.columns = append(s.columns, at(o.Names, int(column.Index)))
	}
	s.columns = pick(s.columns, o.ProjectionIDs)
	return s, true
}

func pick(names []string, places []int) []string {
	if len(places) == 0 {
		return names
	}
	picked := make([]string, len(places))
	for i, place := range places {
		picked[i] = at(names, place)
	}
	return picked
}

// at returns "", which names no column, for a place that is not there.
func at(names []string, place int) string {
	if place < 0 || place >= len(names) {
		return ""
	}
	return names[place]
}
