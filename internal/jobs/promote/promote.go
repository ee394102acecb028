// Package promote fills promoted columns in the rows that were stored before the columns were.
package promote

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/laketable"
	"github.com/otel-lakehouse/lakehouse/internal/table/rewriter"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/attribute"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rows"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/seriesid"
)

// Job fills the promoted columns of one table. It may be stopped at any point, and goes on when it is run again.
type Job struct {
	// Columns are the table's, as the settings declare them. Only the promoted ones count.
	Columns *arrow.Schema
	// Period picks the files that may have rows in it. Each is filled whole.
	Period   table.Period
	Progress table.Progress
}

// Run rewrites each file that lacks one of the columns, or has a null in it that an attribute can fill.
func (j Job) Run(ctx context.Context, root store.Store, ref table.Ref) (rewriter.Revised, error) {
	t, promoted := laketable.New(root, ref, 0), rows.PromotedColumns(j.Columns)
	if promoted.NumFields() == 0 {
		return rewriter.Revised{}, nil
	}
	if versioned, ok := t.(table.Versioned); ok { // Any other table's columns are those of its files.
		if err := versioned.AddColumns(ctx, promoted); err != nil {
			return rewriter.Revised{}, err
		}
	}
	revision := rewriter.Revision{
		Operation: table.Update, Columns: promoted, Progress: j.Progress,
		Among: func(s *table.Snapshot) []table.File { return s.Within(j.Period) },
		Pick: func(ctx context.Context, part *table.Snapshot) ([]table.File, error) {
			return unfilled(ctx, part, promoted)
		},
		Edit: func(s *table.Snapshot) table.Edit { return attribute.Fill(s.Schema).And(seriesid.FillMissing(s)) },
	}
	done, err := revision.Run(ctx, t)
	if indexed, ok := t.(table.Indexed); ok && err == nil {
		err = indexed.UpdateIndex(ctx)
	}
	return done, err
}

// unfilled has to read the files that have the columns. Another engine, or the first release,
// writes a column of nulls when it merges files that lack one.
func unfilled(ctx context.Context, part *table.Snapshot, promoted *arrow.Schema) ([]table.File, error) {
	if len(attribute.Merged(part.Schema)) == 0 {
		return nil, errors.New("it has no column of attributes from which to fill its promoted columns")
	}
	var lacking, withNulls []table.File
	for _, f := range part.Files {
		nulls := f.Stats().NullCount
		mayHaveNulls := func(c arrow.Field) bool { return nulls[c.Name] != json.Number("0") }
		switch {
		case slices.ContainsFunc(promoted.Fields(), func(c arrow.Field) bool { return part.Lacks(f, c) }):
			lacking = append(lacking, f)
		case slices.ContainsFunc(promoted.Fields(), mayHaveNulls):
			withNulls = append(withNulls, f)
		}
	}
	changed, err := rewriter.Changed(ctx, part.WithFiles(withNulls), attribute.Fill(part.Schema))
	return append(lacking, changed...), err
}
