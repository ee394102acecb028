package erasure

import (
	"context"
	"errors"
	"fmt"

	"github.com/otel-lakehouse/lakehouse/internal/jobs/erase"
	"github.com/otel-lakehouse/lakehouse/internal/read/query"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table"
)

// SQL is the erase.Condition of delete --where.
type SQL struct {
	session *query.Session
	text    string
	// unfilled is set when the condition reads a promoted column that some files lack. Their rows have the attribute,
	// but read as null, so the condition would spare rows that it is meant to erase, or the reverse.
	unfilled error
	lacking  []string // the other columns that some files lack
}

// OpenSQL uses no cache, since that would keep the rows that are being erased.
func OpenSQL(ctx context.Context, root store.Store, text string) (_ *SQL, err error) {
	c := &SQL{text: text}
	c.session, err = query.Open(ctx, root, query.Options{Lacking: c.noteLack})
	return c, err
}

func (c *SQL) noteLack(lack query.Lack) {
	if lack.Attribute == "" {
		c.lacking = append(c.lacking, lack.Column)
		return
	}
	const fault = "some of its files lack the column %s; run lakehouse promote first, or use --attr %s=VALUE"
	c.unfilled = fmt.Errorf(fault, lack.Column, lack.Attribute)
}

// Close ends the condition's session.
func (c *SQL) Close() { c.session.Close() }

// Describe implements erase.Condition.
func (*SQL) Describe() string { return "SQL" }

// Matching implements erase.Condition.
func (c *SQL) Matching(ctx context.Context, t *table.Snapshot) (erase.Match, error) {
	c.unfilled, c.lacking = nil, nil
	matching, err := c.session.Matching(ctx, t, c.text)
	switch {
	case errors.As(err, new(query.Mistake)):
		return erase.Match{}, erase.Unjudged{Cause: err}
	case err == nil && c.unfilled != nil:
		return erase.Match{}, erase.Unjudged{Cause: c.unfilled}
	}
	return erase.Match{Rows: matching, Lacking: c.lacking}, err
}
