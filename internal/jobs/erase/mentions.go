package erase

import (
	"context"
	"errors"
	"fmt"

	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/rewriter"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/match"
)

// CountMentions counts the rows, in all copies, that hold one of some texts but do not meet the erasure's condition.
// It passes over a table that has failed.
func (e *Erasure) CountMentions(ctx context.Context, text match.Text) (count int64, faults error) {
	for _, t := range e.Targets {
		if t.Err != nil && !t.isUnjudged() {
			continue
		}
		search := rewriter.Revision{
			Among: t.revision.Among, DryRun: true, Progress: e.step("searching the text of " + t.Name),
			Pick: func(ctx context.Context, part *table.Snapshot) ([]table.File, error) {
				return e.pickMentions(ctx, t, e.withDeclared(part), text)
			},
		}
		found, err := search.Run(ctx, t.table)
		count += found.Dropped
		if err != nil {
			faults = errors.Join(faults, fmt.Errorf("the text of table %s in %s: %w", t.Name, t.Location(), err))
		}
	}
	return count, faults
}

func (e *Erasure) pickMentions(
	ctx context.Context, t *Target, part *table.Snapshot, text match.Text,
) ([]table.File, error) {
	part = part.WithFiles(table.Select(part.Files, part.CanCopy))
	mentions, err := Values{Texts: []match.Text{text}}.Matching(ctx, part)
	if err == nil && !mentions.Rows.IsEmpty() && !t.isUnjudged() {
		var covered Match
		if covered, err = e.Condition.Matching(ctx, part); err == nil {
			mentions.Rows.AndNot(covered.Rows)
		}
	}
	if err != nil {
		return nil, err
	}
	return part.Drop(mentions.Rows), nil
}
