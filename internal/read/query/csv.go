package query

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/otel-lakehouse/lakehouse/internal/read/ddl"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/storage/vfs"
)

// DuckDB reads CSV files, and finds their delimiter and types. But where a file is irregular, it takes whichever
// reading gives no error, even one that loses rows. So the guesses that can lose rows are turned off (csv_file.go),
// and a load fails where it would have to guess the order of a date (csv_dates.go), or would give numbers or dates
// as text, which sorts differently (csv_text.go).

const copiesAtOnce = 8

// csvLoad makes one table of some CSV files.
type csvLoad struct {
	*Session
	table string
	given CSVOptions // by the user
	files []*csvFile
}

// attachCSV loads the files once, since no part of such a file can be skipped.
func (s *Session) attachCSV(
	ctx context.Context, table string, folder store.Store, objects []store.Object, options CSVOptions,
) error {
	l := &csvLoad{Session: s, table: table, given: options}
	if err := l.fetch(ctx, folder, objects); err != nil {
		return err
	}
	for _, f := range l.files {
		if err := f.inspect(ctx, options); err != nil {
			return err
		}
	}
	// An empty file has no header, so DuckDB would make up a column for it.
	if filled := slices.DeleteFunc(slices.Clone(l.files), (*csvFile).isEmpty); len(filled) > 0 {
		l.files = filled
	}
	if err := l.settleDates(ctx); err != nil {
		return err
	}
	columns := l.uniteColumns()
	err := l.fill(ctx, columns)
	if err == nil {
		err = l.checkText(ctx, columns)
	}
	if err != nil {
		_ = s.exec(context.WithoutCancel(ctx), "DROP TABLE IF EXISTS "+table)
	}
	return err
}

// fetch copies the files that are in a bucket.
func (l *csvLoad) fetch(ctx context.Context, folder store.Store, objects []store.Object) error {
	copies := store.Local(vfs.OS, l.spill)
	copying, copyCtx := errgroup.WithContext(ctx)
	copying.SetLimit(copiesAtOnce)
	for i, object := range objects {
		local, onDisk := folder.LocalPath(object.Key)
		name := local
		if !onDisk {
			key := fmt.Sprintf("csv-%d/%d%s", len(l.attached), i, strings.ToLower(csvEnding.FindString(object.Key)))
			name = folder.URL(object.Key)
			local, _ = copies.LocalPath(key)
			content := func(w io.Writer) error { return store.Copy(copyCtx, w, folder, object.Key) }
			copying.Go(func() error { return copies.Put(copyCtx, key, content) })
		}
		l.files = append(l.files, &csvFile{session: l.Session, name: name, path: dialect.Literal(ddl.Glob(local))})
	}
	return copying.Wait()
}

// uniteColumns returns the columns of all files, each with a type that holds its values in every file.
// It sets the type with which each file is read: its own where that only widens, as a date does to a timestamp.
func (l *csvLoad) uniteColumns() (united []csvColumn) {
	for _, f := range l.files {
		for _, c := range f.columns {
			switch at := indexOfColumn(united, c.Name); {
			case at < 0:
				united = append(united, c)
			case !united[at].hasValues && c.hasValues:
				united[at].Type, united[at].hasValues = c.Type, true
			case c.hasValues:
				united[at].Type = widerType(united[at].Type, c.Type)
			}
		}
	}
	for _, f := range l.files {
		for i, c := range f.columns {
			if wide := united[indexOfColumn(united, c.Name)].Type; wide == textType || !c.hasValues {
				f.columns[i].Type = wide
			}
		}
	}
	return united
}

// widenings lists types that each hold the values of those before.
var widenings = [][]string{{"BIGINT", "HUGEINT", "BIGNUM", "DOUBLE"}, {"DATE", naiveType, zonedType}}

func widerType(a, b string) string {
	for _, types := range widenings {
		if i, j := slices.Index(types, a), slices.Index(types, b); i >= 0 && j >= 0 {
			return types[max(i, j)]
		}
	}
	return choose(a == b, a, textType)
}

func (l *csvLoad) fill(ctx context.Context, columns []csvColumn) error {
	var declared []string
	for _, c := range columns {
		declared = append(declared, "NULL::"+c.Type+" AS "+dialect.Identifier(c.Name))
	}
	// The union brings the columns that an option such as filename adds.
	const create = "CREATE TABLE %s AS SELECT %s UNION ALL BY NAME FROM %s LIMIT 0"
	first := l.files[0]
	if err := l.exec(ctx, fmt.Sprintf(create, l.table, strings.Join(declared, ", "), first.rows())); err != nil {
		return first.explain(ctx, err)
	}
	for _, f := range l.files {
		if err := l.exec(ctx, fmt.Sprintf("INSERT INTO %s BY NAME FROM %s", l.table, f.rows())); err != nil {
			return f.explain(ctx, err)
		}
	}
	return nil
}

// texts returns all values of a statement's result, row after row. They must be text, or null, which gives "".
func (s *Session) texts(ctx context.Context, statement string) (texts []string, _ error) {
	err := s.stream(ctx, statement, func([]string) func(...any) error {
		return func(row ...any) error {
			for _, value := range row {
				text, _ := value.(string)
				texts = append(texts, text)
			}
			return nil
		}
	})
	return texts, err
}
