package settings

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otel-lakehouse/lakehouse/internal/ingest"
	"github.com/otel-lakehouse/lakehouse/internal/jobs/archive"
	"github.com/otel-lakehouse/lakehouse/internal/jobs/observe"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	lake "github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/mapping"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rows"
)

// BuiltTable is a table that is ready to convert records. It has no sink yet.
type BuiltTable struct {
	ingest.Table
	Retention time.Duration
}

// TableFormat returns the format in force.
func (l *Lake) TableFormat() lake.Format { return lake.Format(strings.ToLower(l.Format)) }

// NewSink returns a table's sink in the lake. Only an archive uses the bookmarks.
func (l *Lake) NewSink(root, bookmarks store.Store, t BuiltTable) lake.Sink {
	if l.TableFormat() == lake.Hive {
		return lake.NewHiveSink(root, bookmarks, t.Name, t.Layout.Schema)
	}
	return lake.NewDeltaSink(store.Sub(root, t.Name), t.Layout.Schema, []string{rows.DateColumn}, l.Upkeep.VacuumAfter)
}

// BuildTables compiles the tables' schemas, conditions and mappings.
func (l *Lake) BuildTables() ([]BuiltTable, error) {
	if _, err := rows.SchemaNamed(l.Schema); err != nil {
		return nil, fmt.Errorf("schema: %w", err)
	}
	for i, p := range l.Promote {
		if _, err := p.declare(rows.Schemas[0]); err != nil {
			return nil, fmt.Errorf("promote[%d]: %w", i, err)
		}
	}
	declared := l.Tables
	if len(declared) == 0 {
		for _, signal := range request.Signals {
			declared = append(declared, Table{Name: signal.String()})
		}
	}
	var f faults
	var built []BuiltTable
	for i, t := range declared {
		key := fmt.Sprintf("tables[%d] (%s)", i, t.Name)
		if len(l.Tables) == 0 {
			key = "table " + t.Name
		}
		f.add(key+": name", checkTableName(t.Name, declared[:i]))
		table, err := l.build(t)
		f.add(key, err)
		built = append(built, table)
	}
	return built, errors.Join(f...)
}

func checkTableName(name string, earlier []Table) error {
	lower := strings.ToLower(name)
	switch {
	case slices.ContainsFunc(earlier, func(t Table) bool { return strings.EqualFold(t.Name, name) }):
		return errors.New("another table has this name, letter case aside")
	case name != "" && !lake.ValidName(lower) && CheckName(name) == nil, slices.Contains(observe.Tables, lower), slices.Contains(archive.SummaryTables, lower):
		return fmt.Errorf("Lakehouse keeps %q for itself", name) //nolint:staticcheck // a proper noun
	}
	return CheckName(name)
}

func (t Table) signals() ([]request.Signal, error) {
	var signals []request.Signal
	for _, name := range t.Signals {
		signal, err := request.ParseSignal(name)
		if err != nil {
			return nil, fmt.Errorf("signals: %w", err)
		}
		signals = append(signals, signal)
	}
	if named, err := request.ParseSignal(t.Name); len(signals) == 0 && err == nil {
		return []request.Signal{named}, nil
	} else if len(signals) == 0 {
		return request.Signals, nil
	}
	slices.Sort(signals)
	return slices.Compact(signals), nil
}

func (l *Lake) build(t Table) (built BuiltTable, _ error) {
	built.Name, built.Streams, built.Retention = t.Name, t.Streams, *cmp.Or(t.Retention, &l.Retention)
	if built.Retention < 0 && t.Retention != nil {
		return built, errors.New("retention: must not be negative")
	}
	for _, stream := range t.Streams {
		if project, source, _ := strings.Cut(stream, "/"); project == "" || source == "" {
			return built, fmt.Errorf("streams: %q must be project/source", stream)
		}
	}
	signals, err := t.signals()
	if err != nil {
		return built, err
	}
	var lacks []pmetric.MetricType
	var columns map[request.Signal][]rows.Column
	if len(t.Columns) > 0 {
		columns, err = t.mapped(signals)
	} else {
		columns, lacks, err = l.ofSchema(t, signals)
	}
	if err != nil {
		return built, err
	}
	if built.Layout, err = rows.NewLayout(columns, lacks); err != nil {
		return built, err
	}
	if t.Where != "" {
		if built.Layout.Where, err = mapping.Where(t.Where, signals); err != nil {
			return built, fmt.Errorf("where: %w", err)
		}
	}
	return built, nil
}

func (t Table) mapped(signals []request.Signal) (map[request.Signal][]rows.Column, error) {
	if t.Schema != "" || len(t.Promote) > 0 {
		return nil, errors.New("columns takes the place of schema and promote; set one or the other")
	}
	columns := map[request.Signal][]rows.Column{}
	for i, mapped := range t.Columns {
		declared, err := mapped.Declare(signals)
		if err = cmp.Or(checkColumnName(mapped.Name), err); err != nil {
			return nil, fmt.Errorf("columns[%d] (%s): %w", i, mapped.Name, err)
		}
		for signal, column := range declared {
			columns[signal] = append(columns[signal], column)
		}
	}
	for signal := range columns {
		columns[signal] = append(columns[signal], rows.Date)
	}
	return rows.RolesFromNames(columns), nil
}

func (l *Lake) ofSchema(t Table, signals []request.Signal) (map[request.Signal][]rows.Column, []pmetric.MetricType, error) {
	schema, err := rows.SchemaNamed(cmp.Or(t.Schema, l.Schema))
	if err != nil {
		return nil, nil, fmt.Errorf("schema: %w", err)
	}
	columns := map[request.Signal][]rows.Column{}
	for _, signal := range signals {
		own := slices.Clone(schema.Columns(signal, l.Envelope))
		for i, p := range slices.Concat(l.Promote, t.Promote) {
			promoted, err := p.declare(schema)
			if err != nil {
				return nil, nil, fmt.Errorf("promote[%d]: %w", i-len(l.Promote), err)
			}
			// Asking for a column that is already there is no mistake.
			if !slices.ContainsFunc(own, func(c rows.Column) bool {
				return c.Name == promoted.Name && c.Attribute == promoted.Attribute && c.Type == promoted.Type
			}) {
				own = append(own, promoted)
			}
		}
		columns[signal] = own
	}
	return columns, schema.Lacks, nil
}

func (p Promotion) declare(schema rows.Schema) (rows.Column, error) {
	if p.Attribute == "" {
		return rows.Column{}, errors.New("attribute is empty")
	}
	kind, err := rows.ParseType(p.Type)
	name := cmp.Or(p.Column, schema.ColumnName(p.Attribute))
	if err = cmp.Or(err, checkColumnName(name)); err != nil {
		return rows.Column{}, err
	}
	return rows.Promote(name, p.Attribute, kind), nil
}

func checkColumnName(name string) error {
	// Delta allows these only with column mapping, which many engines lack.
	if name == "" || strings.ContainsAny(name, " ,;{}()=") || strings.ContainsFunc(name, func(r rune) bool { return r < ' ' }) {
		return fmt.Errorf("column name %q must not be empty, or hold a space or any of ,;{}()=", name)
	}
	if lower := strings.ToLower(name); lower == "part_org_id" || lower == "archive_date" {
		return fmt.Errorf("column name %q is one of an archive's partitions", name)
	}
	return nil
}
