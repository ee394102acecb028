// Package hivetable is the table.Indexed whose files are whatever lies in its Hive partitions.
// Package hive has the layout of the folders.
package hivetable

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/delta"
	"github.com/otel-lakehouse/lakehouse/internal/table/hive"
	"github.com/otel-lakehouse/lakehouse/internal/table/role"
)

// hiveTable is a Table whose files are whatever lies in its folders.
type hiveTable struct {
	root store.Store
	ref  table.Ref
}

// New returns a Hive table of the lake under root. It makes no request.
func New(root store.Store, ref table.Ref) table.Indexed { return &hiveTable{root: root, ref: ref} }

// Snapshot describes each file in the view, from an index or else from its footer.
// The table's columns are those of all these files.
func (t *hiveTable) Snapshot(ctx context.Context, view table.View) (*table.Snapshot, error) {
	files, err := t.list(ctx, view.Dates)
	if err != nil {
		return nil, err
	}
	t.readIndexes(ctx, files)
	isLater := func(f listedFile) bool { return !view.AsOf.IsZero() && f.Added().After(view.AsOf) }
	files = slices.DeleteFunc(files, isLater)
	t.readNeededFooters(ctx, files)
	s, err := t.describe(files)
	if view.ForChange {
		err = nil // Files can be removed whatever their columns.
	}
	return s, cmp.Or(ctx.Err(), err)
}

// describe turns files into a Snapshot. It returns that even if their columns disagree.
func (t *hiveTable) describe(files []listedFile) (_ *table.Snapshot, err error) {
	home := hive.TableFolder(t.ref.Folder)
	s := &table.Snapshot{
		Ref: t.ref, Store: store.Sub(t.root, home), Partitions: []string{hive.OrgColumn, hive.DateColumn},
		Version: -1, ReplacesInPlace: true, Files: make([]table.File, len(files)),
	}
	schemas, byHash := make([]*arrow.Schema, len(files)), map[string]*arrow.Schema{}
	for i, f := range files {
		byHash[f.Columns] = cmp.Or(f.schema, byHash[f.Columns])
		if f.Modified.After(s.LastCommit) {
			s.LastCommit = f.Modified
		}
		s.Files[i] = table.File{
			Key: strings.TrimPrefix(f.Key, home), Size: f.Size, Fault: f.fault, StatsJSON: f.Stats,
			Written: f.Modified, Newest: f.Modified, Date: f.Day, IngestDay: f.Day, Columns: byHash[f.Columns],
			PartitionValues: map[string]*string{hive.OrgColumn: new(hive.AllOrgs),
				hive.DateColumn: new(f.Day.String())},
		}
		s.PlainStrings = s.PlainStrings || f.PlainStrings
		schemas[i] = f.schema
	}
	s.Schema, err = unite(schemas)
	return s, err
}

// list returns the files of some days, or with nil of all.
func (t *hiveTable) list(ctx context.Context, dates func(vector.Day) bool) ([]listedFile, error) {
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
	return newListedFiles(listed), nil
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
func (t *hiveTable) Commit(ctx context.Context, commit table.Commit) error {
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

// Footprint has only Other, since all of a Hive table's data files are live.
func (t *hiveTable) Footprint(ctx context.Context, _ time.Duration) (sizes table.Footprint, _ error) {
	objects, err := t.root.List(ctx, hive.TableFolder(t.ref.Folder), true)
	for _, object := range objects {
		if !hive.IsFileKey(object.Key) {
			sizes.Other += object.Size
		}
	}
	return sizes, err
}
