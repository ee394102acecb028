package service

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/otel-lakehouse/lakehouse/internal/ingest"
	"github.com/otel-lakehouse/lakehouse/internal/jobs/archive"
	"github.com/otel-lakehouse/lakehouse/internal/jobs/observe"
	"github.com/otel-lakehouse/lakehouse/internal/service/settings"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/hive"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/mapping"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rows"
)

// declaredTables returns the tables that the settings list, or else one for each signal.
func declaredTables(l *settings.Lake) []settings.Table {
	if len(l.Tables) > 0 {
		return l.Tables
	}
	var usual []settings.Table
	for _, signal := range request.Signals {
		usual = append(usual, settings.Table{Name: signal.String()})
	}
	return usual
}

// BuildTables compiles the tables' schemas, conditions and mappings. The tables have no sinks yet.
func BuildTables(l *settings.Lake) ([]ingest.Table, error) {
	if _, err := rows.SchemaNamed(l.Schema); err != nil {
		return nil, fmt.Errorf("schema: %w", err)
	}
	for i, p := range l.Promote {
		if _, err := promotedColumn(p, rows.Schemas[0]); err != nil {
			return nil, fmt.Errorf("promote[%d]: %w", i, err)
		}
	}
	var f faults
	var built []ingest.Table
	declared := declaredTables(l)
	for i, t := range declared {
		key := fmt.Sprintf("tables[%d] (%s)", i, t.Name)
		if len(l.Tables) == 0 {
			key = "table " + t.Name
		}
		f.add(key+": name", checkTableName(t.Name, declared[:i]))
		if t.Retention != nil {
			f.add(key+": retention", checkRetention(*t.Retention))
		}
		for _, name := range t.Streams {
			stream := request.ParseStream(name)
			f.require(stream.Project != "" && stream.Source != "", key+": streams", "%q must be project/source", name)
		}
		layout, err := layoutOf(l, t)
		f.add(key, err)
		defined, err := define(l, t)
		f.add(key, err)
		built = append(built, ingest.Table{
			Name: t.Name, Streams: t.Streams, Where: t.Where, Layout: layout, Definition: defined,
		})
	}
	return built, errors.Join(f...)
}

func checkTableName(name string, earlier []settings.Table) error {
	if slices.ContainsFunc(earlier, func(t settings.Table) bool { return strings.EqualFold(t.Name, name) }) {
		return errors.New("another table has this name, letter case aside")
	}
	if err := CheckName(name); err != nil {
		return err
	}
	lower := strings.ToLower(name)
	if !table.ValidName(lower) || slices.Contains(slices.Concat(observe.Tables, archive.SummaryTables), lower) {
		return fmt.Errorf("Lakehouse keeps %q for itself", name) //nolint:staticcheck // a proper noun
	}
	return nil
}

// signalsOf returns the signals that a table lists, or else the one that it is named after, or else all.
func signalsOf(t settings.Table) ([]request.Signal, error) {
	if len(t.Signals) == 0 {
		if named, err := request.ParseSignal(t.Name); err == nil {
			return []request.Signal{named}, nil
		}
		return request.Signals, nil
	}
	var signals []request.Signal
	for _, name := range t.Signals {
		signal, err := request.ParseSignal(name)
		if err != nil {
			return nil, fmt.Errorf("signals: %w", err)
		}
		signals = append(signals, signal)
	}
	slices.Sort(signals)
	return slices.Compact(signals), nil
}

func layoutOf(l *settings.Lake, t settings.Table) (*rows.Layout, error) {
	signals, err := signalsOf(t)
	if err != nil {
		return nil, err
	}
	var layout *rows.Layout
	if len(t.Columns) > 0 {
		layout, err = mappedLayout(t, signals)
	} else {
		layout, err = schemaLayout(l, t, signals)
	}
	if err != nil {
		return nil, err
	}
	if TableFormat(l) == table.Delta { // An archive's retention goes by the day of ingest.
		layout.Retention = l.RetentionOf(t)
	}
	if t.Where == "" {
		return layout, nil
	}
	layout.Where, err = mapping.Where(t.Where, signals)
	if err != nil {
		return nil, fmt.Errorf("where: %w", err)
	}
	return layout, nil
}

func mappedLayout(t settings.Table, signals []request.Signal) (*rows.Layout, error) {
	if t.Schema != "" || len(t.Promote) > 0 {
		return nil, errors.New("columns takes the place of schema and promote; set one or the other")
	}
	columns := map[request.Signal][]rows.Column{}
	for i, c := range t.Columns {
		mapped := mapping.Column{
			Name: c.Name, Type: c.Type, Path: c.Path, Template: mapping.Template(c.Template),
			DataType: c.DataType, DefaultValue: c.DefaultValue,
		}
		declared, err := mapped.Declare(signals)
		err = cmp.Or(checkColumnName(c.Name), err)
		if err != nil {
			return nil, fmt.Errorf("columns[%d] (%s): %w", i, c.Name, err)
		}
		for signal, column := range declared {
			columns[signal] = append(columns[signal], column)
		}
	}
	for signal := range columns {
		columns[signal] = append(columns[signal], rows.Date)
	}
	return rows.NewLayout(rows.RolesFromNames(columns), nil)
}

func schemaLayout(l *settings.Lake, t settings.Table, signals []request.Signal) (*rows.Layout, error) {
	schema, err := rows.SchemaNamed(cmp.Or(t.Schema, l.Schema))
	if err != nil {
		return nil, fmt.Errorf("schema: %w", err)
	}
	envelope := rows.Envelope{}
	for column, source := range l.Envelope {
		envelope[column] = rows.Source(source)
	}
	columns := map[request.Signal][]rows.Column{}
	for _, signal := range signals {
		own := slices.Clone(schema.Columns(signal, envelope))
		if TableFormat(l) == table.Hive { // Its files are never sorted, so the ids would take 8 bytes a point for good.
			own = slices.DeleteFunc(own, func(c rows.Column) bool { return c.Name == rows.SeriesColumn })
		}
		for i, p := range slices.Concat(l.Promote, t.Promote) {
			promoted, err := promotedColumn(p, schema)
			if err != nil {
				return nil, fmt.Errorf("promote[%d]: %w", i-len(l.Promote), err)
			}
			same := func(c rows.Column) bool {
				return c.Name == promoted.Name && c.Attribute == promoted.Attribute && c.Type == promoted.Type
			}
			// Asking for a column that is already there is no mistake.
			if !slices.ContainsFunc(own, same) {
				own = append(own, promoted)
			}
		}
		columns[signal] = own
	}
	return rows.NewLayout(rows.RolesFromNames(columns), schema.Lacks)
}

func promotedColumn(p settings.Promotion, schema rows.Schema) (rows.Column, error) {
	if p.Attribute == "" {
		return rows.Column{}, errors.New("attribute is empty")
	}
	kind, err := rows.ParseType(p.Type)
	if err != nil {
		return rows.Column{}, err
	}
	name := cmp.Or(p.Column, schema.ColumnName(p.Attribute))
	return rows.Promote(name, p.Attribute, kind), checkColumnName(name)
}

func checkColumnName(name string) error {
	// Delta allows these only with column mapping, which many engines lack.
	isForbidden := func(r rune) bool { return r <= ' ' || strings.ContainsRune(",;{}()=", r) }
	if name == "" || strings.ContainsFunc(name, isForbidden) {
		return fmt.Errorf("column name %q must not be empty, or hold a space or any of ,;{}()=", name)
	}
	if slices.Contains([]string{hive.OrgColumn, hive.DateColumn}, strings.ToLower(name)) {
		return fmt.Errorf("column name %q is one of an archive's partitions", name)
	}
	return nil
}
