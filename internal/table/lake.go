// Package lake reads and appends to a lake's tables, whether they are Delta
// tables or Hive archives.
package lake

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/apache/arrow-go/v18/arrow"
	"golang.org/x/sync/errgroup"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table/delta"
	"github.com/otel-lakehouse/lakehouse/internal/table/hive"
)

// Format is how a table is stored.
type Format string

// The formats.
const (
	Delta Format = "delta"
	Hive  Format = "hive"
)

// StateFolder holds what Lakehouse keeps in a lake besides tables.
const StateFolder = "_lakehouse/"

// Ref names a table of a lake.
type Ref struct {
	Folder string
	Format Format
	// Name is the folder's, but "archive.logs" for the archive of a Delta table "logs".
	Name string
}

// ValidName reports whether a folder of this name can be a table.
func ValidName(name string) bool {
	return name != "" && name+"/" != hive.Root && name+"/" != hive.AuditRoot && !hidden(name)
}

// hidden reports whether engines pass over a file or folder of this name.
func hidden(name string) bool { return strings.HasPrefix(name, "_") || strings.HasPrefix(name, ".") }

// List finds a lake's tables.
func List(ctx context.Context, root store.Store) ([]Ref, error) {
	folders, err := root.List(ctx, "", false)
	if err != nil {
		return nil, err
	}
	var refs []Ref
	for _, folder := range folders {
		name, isFolder := strings.CutSuffix(folder.Key, "/")
		if !isFolder || !ValidName(name) {
			continue
		}
		if found, err := HasLog(ctx, root, folder.Key); err != nil {
			return nil, err
		} else if found {
			refs = append(refs, Ref{name, Delta, name})
		}
	}
	archived, err := hive.Tables(ctx, root)
	for _, name := range archived {
		ref := Ref{name, Hive, name}
		if slices.ContainsFunc(refs, func(r Ref) bool { return strings.EqualFold(r.Name, name) }) {
			ref.Name = "archive." + name
		}
		refs = append(refs, ref)
	}
	return refs, err
}

// HasLog reports whether a folder has a Delta log, or has lost one.
func HasLog(ctx context.Context, root store.Store, folder string) (bool, error) {
	for _, likely := range []string{delta.EntryKey(0), delta.LogFolder + "_last_checkpoint"} {
		if _, err := root.Stat(ctx, folder+likely); err == nil {
			return true, nil
		}
	}
	inside, err := root.List(ctx, folder, false)
	return slices.ContainsFunc(inside, func(o store.Object) bool {
		return o.Key == folder+delta.LogFolder || o.Key == folder+delta.MarkerKey
	}), err
}

// Find returns the table of a name, or an error that lists the names there are.
func Find(ctx context.Context, root store.Store, name string) (Ref, error) {
	refs, err := List(ctx, root)
	if err != nil {
		return Ref{}, err
	}
	var names []string
	for _, ref := range refs {
		if strings.EqualFold(ref.Name, name) || ref.Format == Hive && strings.EqualFold("archive."+ref.Folder, name) {
			return ref, nil
		}
		names = append(names, ref.Name)
	}
	return Ref{}, fmt.Errorf("%s has no table %q; it has %q", root.URL(""), name, names)
}

// Table is a table's columns and live files at one moment.
type Table struct {
	Ref
	Store      store.Store // the table's own folder
	Schema     *arrow.Schema
	Partitions []string // the columns that are in paths, not in files
	Files      []File
	Version    int64 // -1 for an archive
	LastCommit time.Time
}

// File is a live data file. An archive's is described as a Delta log would describe it.
type File struct {
	Key string
	*delta.Add
	// Excluded, if set, numbers rows that a scan passes over, as it does deleted ones.
	Excluded *roaring64.Bitmap
	// Fault is why an archive's file could not be opened.
	Fault error
}

// Open reads a table as it is now, or as it was at a time that is not zero.
func Open(ctx context.Context, root store.Store, ref Ref, asOf time.Time) (t *Table, err error) {
	if ref.Format == Hive {
		t, err = OpenArchive(ctx, root, ref, hive.TableFolder(ref.Folder), asOf)
	} else {
		t, err = openDelta(ctx, store.Sub(root, ref.Folder), ref, asOf)
	}
	if err != nil {
		return nil, fmt.Errorf("table %s: %w", ref.Name, err)
	}
	return t, nil
}

// ErrEmpty means that a table has no commit, and so no columns.
var ErrEmpty = errors.New("it has no commits")

func openDelta(ctx context.Context, folder store.Store, ref Ref, asOf time.Time) (*Table, error) {
	table, err := delta.Open(ctx, folder)
	if err != nil {
		return nil, err
	}
	if !table.Exists() {
		return nil, ErrEmpty
	}
	t, err := FromSnapshot(ref, folder, table.Snapshot)
	if err != nil {
		return nil, err
	}
	if t.LastCommit, err = table.LastCommit(ctx); err != nil || asOf.IsZero() || !asOf.Before(t.LastCommit) {
		return t, err
	}
	log, err := delta.ListLog(ctx, folder)
	if err != nil {
		return nil, err
	}
	version, err := log.VersionAt(ctx, asOf)
	if err != nil || version < 0 {
		t.Files = nil
		return t, err
	}
	past, err := log.Snapshot(ctx, version)
	if err != nil {
		return nil, err
	}
	return FromSnapshot(ref, folder, past)
}

// FromSnapshot describes a Delta table that is already open.
func FromSnapshot(ref Ref, folder store.Store, s *delta.Snapshot) (*Table, error) {
	schema, err := s.Metadata.Schema()
	if err = errors.Join(s.CheckReadable(), err); err != nil {
		return nil, err
	}
	t := &Table{Ref: ref, Store: folder, Schema: schema, Partitions: s.Metadata.PartitionColumns, Version: s.Version}
	url := folder.URL("")
	for _, add := range s.Files() {
		key, err := add.Key(url)
		if err != nil {
			return nil, err
		}
		t.Files = append(t.Files, File{Key: key, Add: add})
	}
	return t, nil
}

// OpenArchive reads the footers under an archived table's folder, or one of its days'.
// The table's columns are those of all these files.
func OpenArchive(ctx context.Context, root store.Store, ref Ref, folder string, asOf time.Time) (*Table, error) {
	files, err := hive.Files(ctx, root, folder)
	if err != nil {
		return nil, err
	}
	files = slices.DeleteFunc(files, func(f hive.File) bool { return !asOf.IsZero() && f.Modified.After(asOf) })
	home := hive.TableFolder(ref.Folder)
	t := &Table{Ref: ref, Store: store.Sub(root, home), Partitions: []string{hive.OrgColumn, hive.DateColumn}, Version: -1}
	t.Files = make([]File, len(files))
	schemas := make([]*arrow.Schema, len(files))
	var footers errgroup.Group
	footers.SetLimit(16)
	for i, f := range files {
		if f.Modified.After(t.LastCommit) {
			t.LastCommit = f.Modified
		}
		t.Files[i] = File{Key: f.Key[len(home):], Add: &delta.Add{
			Path: f.Key[len(home):], Size: f.Size, ModificationTime: f.Modified.UnixMilli(),
			PartitionValues: map[string]*string{hive.OrgColumn: new(hive.AllOrgs), hive.DateColumn: new(f.Day.String())},
		}}
		footers.Go(func() error {
			schemas[i], t.Files[i].Fault = t.readFooter(ctx, t.Files[i])
			return nil
		})
	}
	_ = footers.Wait() // Faults stay with their files, so that verify can name each.
	var fields []arrow.Field
	for _, schema := range schemas {
		if schema == nil {
			continue
		}
		missing, err := delta.CheckColumns(arrow.NewSchema(fields, nil), schema)
		if err != nil {
			return nil, fmt.Errorf("its files disagree: %w", err)
		}
		fields = append(fields, missing...)
	}
	t.Schema = arrow.NewSchema(append(fields,
		arrow.Field{Name: hive.OrgColumn, Type: vector.String, Nullable: true},
		arrow.Field{Name: hive.DateColumn, Type: vector.Date, Nullable: true}), nil)
	return t, ctx.Err()
}

func (t *Table) readFooter(ctx context.Context, f File) (*arrow.Schema, error) {
	footer, err := t.OpenFile(ctx, f)
	if err != nil {
		return nil, err
	}
	if f.Stats = footer.Note(StatsNote); f.Stats == "" {
		f.Stats = fmt.Sprintf(`{"numRecords":%d}`, footer.Rows())
	}
	return footer.Schema()
}

// FirstFault returns the error of a file that could not be opened, if there is one.
func (t *Table) FirstFault() error {
	for _, f := range t.Files {
		if f.Fault != nil {
			return f.Fault
		}
	}
	return nil
}

// Without returns a schema less the named columns.
func Without(schema *arrow.Schema, names []string) *arrow.Schema {
	return arrow.NewSchema(slices.DeleteFunc(schema.Fields(), func(f arrow.Field) bool { return slices.Contains(names, f.Name) }), nil)
}

// Only returns those of the named columns that a schema has.
func Only(schema *arrow.Schema, names ...string) *arrow.Schema {
	return arrow.NewSchema(slices.DeleteFunc(schema.Fields(), func(f arrow.Field) bool { return !slices.Contains(names, f.Name) }), nil)
}
