package table

import (
	"github.com/otel-lakehouse/lakehouse/internal/columnar/expr"
)

// Limit hides some of a table's rows from a reader. Each file carries it, as it does its deleted rows,
// and the scanner applies both. So no reader of the files can forget it.
type Limit struct {
	// Allows returns a new condition, for one goroutine.
	Allows func() expr.Expr
	// AllowsAll reports whether a file's statistics prove that none of its rows is hidden.
	// It is given the snapshot, and must keep none: a file in a cache would keep that with all its other files.
	AllowsAll func(*Snapshot, File) bool
	// IsBySeries says that it treats all the points of a series alike, so that it can be applied to an index of series.
	IsBySeries bool
}

// Limited returns the snapshot without the rows that a limit hides. It makes no request.
func (s *Snapshot) Limited(limit *Limit) *Snapshot {
	allows := limit.Allows()
	files := Select(s.Files, func(f File) bool { return s.MayMatch(f, allows) })
	for i, f := range files {
		if !limit.AllowsAll(s, f) {
			files[i].Limit = limit
		}
	}
	return s.WithFiles(files)
}

// OnlyValue returns the text that all of a file's rows have in a column, if its statistics prove that there is one.
func (s *Snapshot) OnlyValue(f File, column string) (_ string, isProven bool) {
	facts := s.factsOf(f)(column)
	least, isText := facts.Least.(string)
	return least, isText && facts.NoNulls && facts.Greatest == facts.Least
}
