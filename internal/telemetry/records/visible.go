package records

import (
	"slices"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/expr"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/restore"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rows"
)

// Limit says which records a reader may see. A field that is empty allows all.
type Limit struct {
	Streams []request.Stream
	// Resource has, by key, the values of which a record's resource must have one.
	// The attributes of its scope and its own do not count, even where they hide the resource's.
	Resource map[string][]string
}

// IsZero reports whether it allows all records.
func (l Limit) IsZero() bool { return len(l.Streams) == 0 && len(l.Resource) == 0 }

// Limited returns a table of the otel schema without the records that a limit hides.
func (t Table) Limited(l Limit, signal request.Signal) Table {
	if l.IsZero() {
		return t
	}
	t.Snapshot = t.Snapshot.Limited(&table.Limit{
		Allows: func() expr.Expr { return expr.And(isOfStreams(l.Streams), hasResource(l.Resource, signal)) },
		AllowsAll: func(s *table.Snapshot, f table.File) bool {
			project, hasOneProject := s.OnlyValue(f, rows.ProjectColumn)
			source, hasOneSource := s.OnlyValue(f, rows.SourceColumn)
			return len(l.Resource) == 0 && hasOneProject && hasOneSource &&
				slices.Contains(l.Streams, request.Stream{Project: project, Source: source})
		},
		IsBySeries: len(l.Streams) == 0, // Two streams may send one series.
	})
	return t
}

func isOfStreams(streams []request.Stream) expr.Expr {
	if len(streams) == 0 {
		return nil
	}
	var each []expr.Expr
	for _, s := range streams {
		each = append(each, expr.And(expr.In(rows.ProjectColumn, s.Project), expr.In(rows.SourceColumn, s.Source)))
	}
	return expr.Or(each...)
}

// hasResource does not hold for a row whose attributes cannot be taken apart.
func hasResource(wanted map[string][]string, signal request.Signal) expr.Expr {
	var each []expr.Expr
	for key, values := range wanted {
		each = append(each, expr.Rows(restore.LevelColumns, restore.NewResourceTest(signal, key, values).Over))
	}
	return expr.And(each...)
}
