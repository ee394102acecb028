package erase

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/jobs/archive"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/scanner"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/attribute"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/match"
)

// Condition picks the rows to erase.
type Condition interface {
	// Matching returns the rows of a snapshot that meet the condition, or an Unjudged if the table does not tell.
	Matching(ctx context.Context, t *table.Snapshot) (Match, error)
	// Describe tells what kind of condition it is. It gives no value.
	Describe() string
}

// Match is what a condition finds in a snapshot.
type Match struct {
	// Rows are values of table.RowID, from a scan of the snapshot's Files.
	Rows *roaring64.Bitmap
	// Lacking names the columns on which the condition depends, but which some of the files were written without.
	Lacking []string
	// Unexplained names the columns that may be the only place of a wanted attribute, but do not say what they hold.
	Unexplained []string
}

// Unjudged says why a condition cannot be judged on a table.
type Unjudged struct{ Cause error }

func (u Unjudged) Error() string {
	return "the condition cannot be judged on it, so its rows were left: " + u.Cause.Error()
}

// Values is the Condition of delete --attr and --grep.
type Values match.Condition

// Describe implements Condition.
func (v Values) Describe() string {
	var parts []string
	if keys := match.Condition(v).Keys(); len(keys) > 0 {
		parts = append(parts, "attributes "+strings.Join(keys, ", "))
	}
	if len(v.Texts) > 0 {
		parts = append(parts, "text")
	}
	return strings.Join(parts, "; ")
}

// Matching implements Condition.
func (v Values) Matching(ctx context.Context, t *table.Snapshot) (Match, error) {
	found := Match{Rows: roaring64.New()}
	var further []attribute.Column
	if archive.IsSummary(t.Ref) {
		further = archive.SummaryAttributes(t.Schema)
	}
	keys, columns := match.Condition(v).Keys(), match.Condition(v).Columns(t.Schema, further...)
	if archive.IsSummary(t.Ref) && len(keys) > 0 && len(columns) == 0 {
		return found, nil // It counts rows, and has none of these values.
	}
	where, err := match.Condition(v).On(t.Schema, further...)
	if err != nil {
		return found, Unjudged{fmt.Errorf("%w; use --grep, name its column with --where and --table, "+
			"or give --config", err)}
	}
	if err := t.CheckCopy(t.Files...); err != nil && len(v.Texts) > 0 {
		return found, Unjudged{err} // No scan shows the text in a variant.
	}
	for _, key := range keys {
		if holders := match.Holders(columns, key); someFileLacksAll(t, holders) {
			found.Lacking = append(found.Lacking, attribute.Names(holders)...)
		}
		found.Unexplained = append(found.Unexplained, unexplained(t, key)...)
	}
	scan := scanner.Scan{Files: t.Files, Columns: arrow.NewSchema([]arrow.Field{table.RowID}, nil), Where: where}
	err = scanner.EachBatch(ctx, t, scan, func(batch arrow.RecordBatch, live []int32) error {
		ids := vector.Named(batch, table.RowID.Name)
		for _, row := range live {
			id, _ := vector.Int(ids, int(row))
			found.Rows.Add(uint64(id))
		}
		return nil
	})
	return found, err
}

func someFileLacksAll(t *table.Snapshot, columns []attribute.Column) bool {
	return slices.ContainsFunc(t.Files, func(f table.File) bool {
		return !slices.ContainsFunc(columns, func(c attribute.Column) bool { return !t.Lacks(f, c.Field) })
	})
}

// unexplained returns the columns to which pinot may have moved an attribute, under another name than its key.
func unexplained(t *table.Snapshot, key string) []string {
	columns := attribute.Columns(t.Schema)
	if slices.ContainsFunc(columns, func(c attribute.Column) bool { return c.Key == key }) {
		return nil
	}
	return attribute.Names(slices.DeleteFunc(columns, func(c attribute.Column) bool { return !c.Guessed }))
}
