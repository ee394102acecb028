package records

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/laketable"
	"github.com/otel-lakehouse/lakehouse/internal/table/scanner"
)

// Source names a table of a lake.
type Source struct {
	Root store.Store
	// Name is that of a Delta table, or failing that of an archive.
	Name string
	// Cache may be nil.
	Cache *scanner.Cache
}

// ErrNoTable means that the lake has no table of the name, or only one with no commits.
var ErrNoTable = errors.New("no such table")

// Open returns the table as it is now.
func (s Source) Open(ctx context.Context) (Table, error) { return s.Opener()(ctx) }

// Opener returns a function like Open for one goroutine. Each call reads only the commits since the last.
func (s Source) Opener() func(context.Context) (Table, error) {
	opened := map[table.Ref]table.Table{}
	return func(ctx context.Context) (Table, error) {
		return s.open(ctx, func(ref table.Ref) (*table.Snapshot, error) {
			if opened[ref] == nil {
				opened[ref] = laketable.New(s.Root, ref, 0)
			}
			return opened[ref].Snapshot(ctx, table.View{})
		})
	}
}

// OpenWithTails returns the table as it is now, and a Tail that stands at its end.
// If the error is ErrNoTable, there is a Tail for each table that the name may come to stand for.
func (s Source) OpenWithTails(ctx context.Context) (now Table, tails []table.Tail, err error) {
	now, err = s.open(ctx, func(ref table.Ref) (*table.Snapshot, error) {
		tails = []table.Tail{laketable.New(s.Root, ref, 0).NewTail()}
		return tails[0].Skip(ctx)
	})
	if errors.Is(err, ErrNoTable) {
		tails = nil
		for _, ref := range s.candidates() {
			if !isFolderName(ref.Folder) {
				return Table{}, nil, fmt.Errorf("%q cannot be the name of a table", s.Name)
			}
			tails = append(tails, laketable.New(s.Root, ref, 0).NewTail())
		}
	}
	return now, tails, err
}

// open tries the Delta table of the name before it lists the lake, which takes several round trips.
func (s Source) open(ctx context.Context, read func(table.Ref) (*table.Snapshot, error)) (Table, error) {
	var snapshot *table.Snapshot
	err := table.ErrEmpty
	if first := s.candidates()[0]; first.Format == table.Delta && isFolderName(first.Folder) {
		snapshot, err = read(first)
	}
	if errors.Is(err, table.ErrEmpty) {
		var ref table.Ref
		if ref, err = s.find(ctx); err != nil {
			return Table{}, err
		}
		snapshot, err = read(ref)
	}
	if errors.Is(err, table.ErrEmpty) || err == nil && snapshot.Format == table.Hive && len(snapshot.Files) == 0 {
		return Table{}, noTable{fmt.Errorf("table %s: %w", s.Name, table.ErrEmpty)}
	}
	if err != nil {
		return Table{}, fmt.Errorf("table %s: %w", s.Name, err)
	}
	t := Of(snapshot)
	t.Cache = s.Cache
	return t, nil
}

func isFolderName(name string) bool { return table.ValidName(name) && !strings.ContainsAny(name, `/\`) }

// candidates returns the tables that the name may stand for, the likelier one first.
func (s Source) candidates() []table.Ref {
	if folder, isArchive := strings.CutPrefix(s.Name, "archive."); isArchive {
		return []table.Ref{{Folder: folder, Format: table.Hive, Name: s.Name}}
	}
	return []table.Ref{table.Delta.Ref(s.Name), table.Hive.Ref(s.Name)}
}

// find is laketable.Find, with an error that tells a missing table from a store that fails.
func (s Source) find(ctx context.Context) (table.Ref, error) {
	refs, err := laketable.List(ctx, s.Root)
	if err != nil {
		return table.Ref{}, err
	}
	var names []string
	for _, ref := range refs {
		if ref.GoesBy(s.Name) {
			return ref, nil
		}
		names = append(names, ref.Name)
	}
	missing := fmt.Errorf("%s has no table %q", s.Root.URL(""), s.Name)
	if len(names) > 0 {
		missing = fmt.Errorf("%w; its tables are %s", missing, strings.Join(names, ", "))
	}
	return table.Ref{}, noTable{missing}
}

// noTable is ErrNoTable in words of its own.
type noTable struct{ error }

func (noTable) Is(target error) bool { return target == ErrNoTable }
