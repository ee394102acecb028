package table

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table/delta"
	"github.com/otel-lakehouse/lakehouse/internal/table/hive"
	"github.com/otel-lakehouse/lakehouse/internal/table/role"
)

// archiveTable is a Table whose files are whatever lies in its folders.
type archiveTable struct {
	root    store.Store
	ref     Ref
	indexed vector.Day // when Vacuum last brought the indexes up to date
}

// Snapshot describes each file in the view, from an index or else from its footer.
// The table's columns are those of all these files.
func (t *archiveTable) Snapshot(ctx context.Context, view View) (*Snapshot, error) {
	files, err := t.list(ctx, view.Dates)
	if err != nil {
		return nil, err
	}
	t.readIndexes(ctx, files)
	isLater := func(f archiveFile) bool { return !view.AsOf.IsZero() && f.Modified.After(view.AsOf) }
	files = slices.DeleteFunc(files, isLater)
	t.readNeededFooters(ctx, files)
	s, err := t.describe(files)
	if view.ForChange {
		err = nil // Files can be removed whatever their columns.
	}
	return s, cmp.Or(ctx.Err(), err)
}

// describe turns files into a Snapshot. It returns that even if their columns disagree.
func (t *archiveTable) describe(files []archiveFile) (_ *Snapshot, err error) {
	home := hive.TableFolder(t.ref.Folder)
	s := &Snapshot{
		Ref: t.ref, Store: store.Sub(t.root, home), Partitions: []string{hive.OrgColumn, hive.DateColumn},
		Version: -1, Files: make([]File, len(files)),
	}
	schemas, byHash := make([]*arrow.Schema, len(files)), map[string]*arrow.Schema{}
	for i, f := range files {
		byHash[f.Columns] = cmp.Or(f.schema, byHash[f.Columns])
		if f.Modified.After(s.LastCommit) {
			s.LastCommit = f.Modified
		}
		s.Files[i] = File{
			Key: strings.TrimPrefix(f.Key, home), Size: f.Size, Fault: f.fault, stats: f.Stats,
			Written: f.Modified, Newest: f.Modified, Date: f.Day, IngestDay: f.Day, columns: byHash[f.Columns],
			partition: map[string]*string{hive.OrgColumn: new(hive.AllOrgs), hive.DateColumn: new(f.Day.String())},
		}
		s.PlainStrings = s.PlainStrings || f.PlainStrings
		schemas[i] = f.schema
	}
	s.Schema, err = unite(schemas)
	return s, err
}

// list returns the files of some days, or with nil of all.
func (t *archiveTable) list(ctx context.Context, dates func(vector.Day) bool) ([]archiveFile, error) {
	folders := []string{hive.TableFolder(t.ref.Folder)}
	if dates != nil {
		days, err := hive.Days(ctx, t.root, t.ref.Folder)
		if err != nil {
			return nil, err
		}
		folders = nil
		for _, day := range days {
			if dates(day) {
				folders = append(folders, hive.DayFolder(t.ref.Folder, day))
			}
		}
	}
	var listed []hive.File
	for _, folder := range folders {
		inside, err := hive.Files(ctx, t.root, folder)
		if err != nil {
			return nil, err
		}
		listed = append(listed, inside...)
	}
	return newArchiveFiles(listed), nil
}

// unite returns the columns of all the files that could be read, and then the partition columns.
// A column has the origin that the last file gives it.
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
		fields = role.WithOrigins(arrow.NewSchema(append(fields, missing...), nil), schema).Fields()
	}
	fields = append(fields,
		arrow.Field{Name: hive.OrgColumn, Type: vector.String, Nullable: true},
		arrow.Field{Name: hive.DateColumn, Type: vector.Date, Nullable: true})
	return arrow.NewSchema(fields, nil), disagreement
}

// Commit deletes the files, one by one. Each day leaves its index first, so that nothing outlives its files.
func (t *archiveTable) Commit(ctx context.Context, commit Commit) error {
	for i, f := range commit.Remove {
		if i == 0 || f.Date != commit.Remove[i-1].Date {
			if err := t.forgetDay(ctx, f.Date); err != nil {
				return err
			}
		}
		if err := t.root.Delete(ctx, hive.TableFolder(t.ref.Folder)+f.Key); err != nil {
			return err
		}
	}
	return nil
}

func (*archiveTable) CanRewrite() bool { return false }

// Vacuum deletes no files, since all of an archive's are live. Once a day, it brings the indexes up to date.
func (t *archiveTable) Vacuum(ctx context.Context, v Vacuum) (Vacuumed, error) {
	today := vector.DayOf(time.Now())
	if v.DryRun || t.indexed == today {
		return Vacuumed{}, nil
	}
	if err := IndexArchive(ctx, t.root, t.ref.Folder); err != nil {
		return Vacuumed{}, err
	}
	t.indexed = today
	return Vacuumed{}, nil
}

func (t *archiveTable) History(context.Context) iter.Seq2[PastCommit, error] {
	return func(yield func(PastCommit, error) bool) {
		const fault = "%s is an archive, which has no commits; its jobs are in audit_logs"
		yield(PastCommit{}, fmt.Errorf(fault, t.ref.Name))
	}
}
