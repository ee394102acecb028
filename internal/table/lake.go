package table

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/otel-lakehouse/lakehouse/internal/foundation/chance"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table/delta"
	"github.com/otel-lakehouse/lakehouse/internal/table/hive"
)

// StateFolder holds what Lakehouse keeps in a lake besides tables.
const StateFolder = "_lakehouse/"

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
	refs, err := deltaTablesAmong(ctx, root, folders)
	if err != nil || !slices.ContainsFunc(folders, func(o store.Object) bool { return o.Key == hive.Root }) {
		return refs, err
	}
	archived, err := hive.Tables(ctx, root)
	for _, name := range archived {
		ref := Hive.Ref(name)
		if slices.ContainsFunc(refs, func(r Ref) bool { return strings.EqualFold(r.Name, name) }) {
			ref.Name = ref.archiveName()
		}
		refs = append(refs, ref)
	}
	return refs, err
}

const foldersAtOnce = 16

// deltaTablesAmong looks into the folders side by side.
func deltaTablesAmong(ctx context.Context, root store.Store, folders []store.Object) ([]Ref, error) {
	refs := make([]Ref, len(folders))
	var lookUps errgroup.Group
	lookUps.SetLimit(foldersAtOnce)
	for i, folder := range folders {
		name, isFolder := strings.CutSuffix(folder.Key, "/")
		if !isFolder || !ValidName(name) {
			continue
		}
		lookUps.Go(func() error {
			chance.Yield(ctx, "look into "+root.URL(folder.Key))
			found, err := HasLog(ctx, root, folder.Key)
			if found {
				refs[i] = Delta.Ref(name)
			}
			return err
		})
	}
	if err := lookUps.Wait(); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(refs, func(ref Ref) bool { return ref == Ref{} }), nil
}

// archiveName returns the name under which an archived table can always be found, or "" for another table.
func (r Ref) archiveName() string {
	if r.Format != Hive {
		return ""
	}
	return "archive." + r.Folder
}

// GoesBy reports whether a user's name for a table means this one.
func (r Ref) GoesBy(name string) bool {
	return name != "" && (strings.EqualFold(r.Name, name) || strings.EqualFold(r.archiveName(), name))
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

// Find returns the table of a name, or an error that lists the names there are.
func Find(ctx context.Context, root store.Store, name string) (Ref, error) {
	refs, err := List(ctx, root)
	if err != nil {
		return Ref{}, err
	}
	var names []string
	for _, ref := range refs {
		if ref.GoesBy(name) {
			return ref, nil
		}
		names = append(names, ref.Name)
	}
	return Ref{}, fmt.Errorf("%s has no table %q; it has %q", root.URL(""), name, names)
}
