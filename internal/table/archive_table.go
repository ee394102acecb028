package table

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"golang.org/x/sync/errgroup"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/datafile"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/foundation/chance"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table/delta"
	"github.com/otel-lakehouse/lakehouse/internal/table/hive"
	"github.com/otel-lakehouse/lakehouse/internal/table/role"
)

// An archive has no log, so the footer of each file has notes that describe it.
const (
	statsNote = "lakehouse.stats" // as a Delta add action would give them
	rolesNote = "lakehouse.roles" // a JSON object, by column
	// plainStringsNote is "true" if the file's sink had PlainStrings.
	plainStringsNote = "lakehouse.plainStrings"
)

// ArchiveNotes returns the notes with which a file of an archive must be closed.
func ArchiveNotes(schema *arrow.Schema, stats *datafile.Stats) map[string]string {
	roles := map[string]role.Role{}
	for _, field := range schema.Fields() {
		if role.Of(field) != "" {
			roles[field.Name] = role.Of(field)
		}
	}
	encoded, _ := json.Marshal(roles) // Strings always encode.
	return map[string]string{statsNote: delta.EncodeStats(stats), rolesNote: string(encoded)}
}

// ReadFooter opens a Parquet file in a store. Its rows can then be read by ranges.
func ReadFooter(ctx context.Context, s store.Store, object store.Object) (*datafile.Reader, error) {
	footer, err := datafile.Open(store.RandomAccess(ctx, s, object.Key, object.Size))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", s.URL(object.Key), err)
	}
	return footer, nil
}

// archiveTable is a Table whose files are whatever lies in its folders.
type archiveTable struct {
	root store.Store
	ref  Ref
}

const footersAtOnce = 16

// Snapshot reads the footer of each file in the view. The table's columns are those of all these files.
func (t *archiveTable) Snapshot(ctx context.Context, view View) (*Snapshot, error) {
	listed, err := t.list(ctx, view)
	if err != nil {
		return nil, err
	}
	home := hive.TableFolder(t.ref.Folder)
	s := &Snapshot{
		Ref: t.ref, Store: store.Sub(t.root, home), Partitions: []string{hive.OrgColumn, hive.DateColumn},
		Version: -1, Files: make([]File, len(listed)),
	}
	schemas, plain := make([]*arrow.Schema, len(listed)), make([]bool, len(listed))
	var footers errgroup.Group
	footers.SetLimit(footersAtOnce)
	for i, object := range listed {
		if object.Modified.After(s.LastCommit) {
			s.LastCommit = object.Modified
		}
		f := &s.Files[i]
		*f = File{
			Key: strings.TrimPrefix(object.Key, home), Size: object.Size,
			Written: object.Modified, Newest: object.Modified, Date: object.Day, IngestDay: object.Day,
			partition: map[string]*string{hive.OrgColumn: new(hive.AllOrgs), hive.DateColumn: new(object.Day.String())},
		}
		footers.Go(func() error {
			chance.Yield(ctx, "footer "+t.root.URL(object.Key))
			var described description
			described, f.Fault = describeArchiveFile(ctx, t.root, object.Object)
			schemas[i], f.stats, plain[i] = described.schema, described.stats, described.plainStrings
			return nil
		})
	}
	_ = footers.Wait() // Faults stay with their files, so that verify can name each.
	s.PlainStrings = slices.Contains(plain, true)
	s.Schema, err = unite(schemas)
	if view.ForChange {
		err = nil // Files can be removed whatever their columns.
	}
	return s, cmp.Or(ctx.Err(), err)
}

func (t *archiveTable) list(ctx context.Context, view View) (files []hive.File, _ error) {
	folders := []string{hive.TableFolder(t.ref.Folder)}
	if view.Dates != nil {
		days, err := hive.Days(ctx, t.root, t.ref.Folder)
		if err != nil {
			return nil, err
		}
		folders = nil
		for _, day := range days {
			if view.Dates(day) {
				folders = append(folders, hive.DayFolder(t.ref.Folder, day))
			}
		}
	}
	for _, folder := range folders {
		inside, err := hive.Files(ctx, t.root, folder)
		if err != nil {
			return nil, err
		}
		files = append(files, inside...)
	}
	isLater := func(f hive.File) bool { return !view.AsOf.IsZero() && f.Modified.After(view.AsOf) }
	return slices.DeleteFunc(files, isLater), nil
}

// description is what a file's footer tells.
type description struct {
	schema       *arrow.Schema // with its roles
	stats        string
	plainStrings bool
}

func describeArchiveFile(ctx context.Context, root store.Store, file store.Object) (description, error) {
	footer, err := ReadFooter(ctx, root, file)
	if err != nil {
		return description{}, err
	}
	schema, err := footer.Schema()
	if err != nil {
		return description{}, err
	}
	var roles map[string]role.Role
	_ = json.Unmarshal([]byte(footer.Note(rolesNote)), &roles) // The first release wrote none.
	fields := schema.Fields()
	for i, field := range fields {
		fields[i] = role.Assign(field, roles[field.Name])
	}
	stats := cmp.Or(footer.Note(statsNote), fmt.Sprintf(`{"numRecords":%d}`, footer.Rows()))
	withRoles := role.FromNames(arrow.NewSchema(fields, nil))
	return description{withRoles, stats, footer.Note(plainStringsNote) == "true"}, nil
}

// unite returns the columns of all the files that could be read, and then the partition columns.
func unite(schemas []*arrow.Schema) (_ *arrow.Schema, disagreement error) {
	var fields []arrow.Field
	for _, schema := range schemas {
		if schema == nil {
			continue
		}
		missing, err := delta.CheckColumns(arrow.NewSchema(fields, nil), schema)
		if err != nil {
			disagreement = fmt.Errorf("its files disagree: %w", err)
		}
		fields = append(fields, missing...)
	}
	fields = append(fields,
		arrow.Field{Name: hive.OrgColumn, Type: vector.String, Nullable: true},
		arrow.Field{Name: hive.DateColumn, Type: vector.Date, Nullable: true})
	return arrow.NewSchema(fields, nil), disagreement
}

// Commit deletes the files, one by one.
func (t *archiveTable) Commit(ctx context.Context, commit Commit) error {
	for _, f := range commit.Remove {
		if err := t.root.Delete(ctx, hive.TableFolder(t.ref.Folder)+f.Key); err != nil {
			return err
		}
	}
	return nil
}

func (*archiveTable) CanRewrite() bool { return false }

func (t *archiveTable) Rewrite(context.Context, Rewrite) (File, error) {
	return File{}, fmt.Errorf("%s is an archive, whose files cannot be replaced in one step", t.ref.Name)
}

// Vacuum has nothing to do: every file of an archive is live.
func (*archiveTable) Vacuum(context.Context, Vacuum) (Vacuumed, error) { return Vacuumed{}, nil }

func (t *archiveTable) History(context.Context) iter.Seq2[PastCommit, error] {
	return func(yield func(PastCommit, error) bool) {
		const fault = "%s is an archive, which has no commits; its jobs are in audit_logs"
		yield(PastCommit{}, fmt.Errorf(fault, t.ref.Name))
	}
}
