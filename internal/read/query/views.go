package query

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/laketable"
)

// Tables returns the names of the lake's tables as they are now, and then of the attached ones.
func (s *Session) Tables(ctx context.Context) (names []string, _ error) {
	if err := s.listTables(ctx); err != nil {
		return nil, err
	}
	for _, from := range s.sources() {
		names = append(names, from.name)
	}
	return names, nil
}

func (s *Session) sources() []*source {
	byName := func(a, b *source) int { return strings.Compare(a.name, b.name) }
	return append(slices.SortedFunc(maps.Values(s.tables), byName), s.attached...)
}

// listTables keeps the sources that it knows, since those read only what is new in their logs.
func (s *Session) listTables(ctx context.Context) error {
	refs, err := laketable.List(ctx, s.root)
	if err != nil {
		return err
	}
	listed := map[table.Ref]*source{}
	for _, ref := range refs {
		isNamesake := func(other *source) bool { return strings.EqualFold(other.name, ref.Name) }
		if slices.ContainsFunc(s.attached, isNamesake) {
			continue // It came after that name was attached.
		}
		listed[ref] = s.tables[ref]
		if listed[ref] == nil {
			listed[ref] = s.newSource(ref)
		}
	}
	s.tables = listed
	return nil
}

func (s *Session) newSource(ref table.Ref) *source {
	t := laketable.New(s.root, ref, 0)
	from := &source{name: ref.Name, word: ref.Folder, period: s.options.Period}
	from.open = func(ctx context.Context) (*table.Snapshot, error) {
		return t.Snapshot(ctx, table.View{AsOf: s.options.AsOf})
	}
	if ref.Name == ref.Folder {
		from.views = append(from.views, dialect.Identifier(ref.Folder))
	}
	if ref.ArchiveName() != "" {
		from.views = append(from.views, "archive."+dialect.Identifier(ref.Folder))
	}
	return from
}

var asksForAll = regexp.MustCompile(`(?i)^\s*(show|describe\s*;?\s*$)|information_schema|duckdb_(tables|views|columns)`)

// isNamedIn reports whether a source's name stands as a word in a statement.
func (from *source) isNamedIn(statement string) bool {
	if from.name != from.word && !strings.Contains(strings.ToLower(statement), "archive") {
		return false
	}
	word := regexp.MustCompile(`(?i)(^|[^\pL\pN_])` + regexp.QuoteMeta(from.word) + `($|[^\pL\pN_])`)
	return word.MatchString(statement)
}

// updateViews opens, side by side, the tables that a statement may need, and gives their views the present columns.
func (s *Session) updateViews(text string) error {
	var needed []*source
	var opening sync.WaitGroup
	for _, from := range s.current.sources {
		if from.isNamedIn(text) || asksForAll.MatchString(text) {
			needed = append(needed, from)
			opening.Go(func() { _, _ = s.current.snapshot(from.name) })
		}
	}
	opening.Wait()
	for _, from := range needed {
		// A table that cannot be read is left out of a list of all tables.
		if err := s.updateView(from); err != nil && from.isNamedIn(text) && !errors.Is(err, table.ErrEmpty) {
			return err
		}
	}
	return nil
}

func (s *Session) updateView(from *source) error {
	t, err := s.current.snapshot(from.name)
	if err != nil || from.viewed != nil && from.viewed.Equal(t.Schema) {
		return err
	}
	relation, err := s.relation(s.current.ctx, from.name)
	if err != nil {
		return fmt.Errorf("table %s: %w", from.name, firstLine(err))
	}
	for _, view := range from.views {
		create := fmt.Sprintf("CREATE OR REPLACE VIEW %s AS SELECT * EXCLUDE (%s) FROM %s", view, rowID, relation)
		err := s.exec(s.current.ctx, create)
		if err != nil {
			return fmt.Errorf("table %s: %w", from.name, firstLine(err))
		}
	}
	if !s.inTransaction(s.current.ctx) { // A rollback would take the views back.
		from.viewed = t.Schema
	}
	return nil
}

// firstLine drops the rest of DuckDB's message, which quotes SQL that the user did not write.
func firstLine(err error) error {
	line, _, _ := strings.Cut(err.Error(), "\n")
	return errors.New(line)
}
