package deltatable

import (
	"context"
	"errors"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/otel-lakehouse/lakehouse/internal/table"

	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table/delta"
)

// listOwnFolder lists a table's folder, without its log and without any table that someone keeps inside it.
func listOwnFolder(ctx context.Context, s store.Store) ([]store.Object, error) {
	objects, err := listOutsideLog(ctx, s)
	return withoutNestedTables(objects), err
}

func withoutNestedTables(objects []store.Object) []store.Object {
	foreign := map[string]bool{}
	for _, object := range objects {
		if folder, _, found := strings.Cut(object.Key, "/"+delta.LogFolder); found {
			foreign[folder+"/"] = true
		}
	}
	return slices.DeleteFunc(objects, func(object store.Object) bool {
		for folder := path.Dir(object.Key); folder != "." && folder != "/"; folder = path.Dir(folder) {
			if foreign[folder+"/"] {
				return true
			}
		}
		return false
	})
}

// listOutsideLog lists all of a table's folder but its log. The folders whose names begin alike,
// such as those of all its dates, take one listing together if the store can do that.
func listOutsideLog(ctx context.Context, s store.Store) (objects []store.Object, _ error) {
	top, err := s.List(ctx, "", false)
	if err != nil {
		return nil, err
	}
	var listed string // the prefix of the last listing
	for _, object := range top {
		switch {
		case object.Key == delta.LogFolder, listed != "" && strings.HasPrefix(object.Key, listed):
			continue
		case !strings.HasSuffix(object.Key, "/"):
			objects = append(objects, object)
			continue
		}
		listed = object.Key
		if column, _, isPartition := strings.Cut(object.Key, "="); isPartition {
			listed = column + "="
		}
		inside, err := s.ListRange(ctx, store.Range{Prefix: listed})
		if errors.Is(err, store.ErrNoRange) {
			listed = object.Key
			inside, err = s.List(ctx, listed, true)
		}
		if err != nil {
			return nil, err
		}
		objects = append(objects, inside...)
	}
	// A file at the top may have been in a listing by prefix too.
	store.SortByKey(objects)
	return slices.CompactFunc(objects, func(a, b store.Object) bool { return a.Key == b.Key }), nil
}

var (
	// Trino's data files have no ending. They are named after a query's id, and a UUID.
	dataFileName       = regexp.MustCompile(`\.parquet$|^\d{8}_\d{6}_\d{5}_[a-z0-9]{5}[_-][0-9a-f-]{36}$`)
	deletionVectorPath = regexp.MustCompile(`^([A-Za-z0-9]+/)?deletion_vector_[0-9a-f-]{36}\.bin$`)
)

// isTableFile reports whether some engine would give this key to a file of the table: to a deletion vector,
// or to data or change data that lies exactly in the partition folders. Other files are the user's own.
func isTableFile(key string, partitions []string) bool {
	if deletionVectorPath.MatchString(key) {
		return true
	}
	elements := strings.Split(strings.TrimPrefix(key, "_change_data/"), "/")
	if len(elements) != len(partitions)+1 {
		return false
	}
	for i, column := range partitions {
		if !strings.HasPrefix(elements[i], column+"=") {
			return false
		}
	}
	return dataFileName.MatchString(path.Base(key)) && !table.IsHidden(path.Base(key))
}

// HasLog reports whether a folder has a Delta log, or has lost one.
func HasLog(ctx context.Context, root store.Store, folder string) (bool, error) {
	for _, likely := range []string{delta.MarkerKey, delta.EntryKey(0), delta.LogFolder + "_last_checkpoint"} {
		if _, err := root.Stat(ctx, folder+likely); err == nil {
			return true, nil
		}
	}
	inside, err := root.List(ctx, folder, false)
	isLog := func(o store.Object) bool { return o.Key == folder+delta.LogFolder || o.Key == folder+delta.MarkerKey }
	return slices.ContainsFunc(inside, isLog), err
}
