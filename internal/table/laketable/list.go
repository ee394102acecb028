package laketable

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/otel-lakehouse/lakehouse/internal/foundation/chance"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/deltatable"
	"github.com/otel-lakehouse/lakehouse/internal/table/hive"
)

// List finds a lake's tables.
func List(ctx context.Context, root store.Store) ([]table.Ref, error) {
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
		ref := table.Hive.Ref(name)
		if slices.ContainsFunc(refs, func(r table.Ref) bool { return strings.EqualFold(r.Name, name) }) {
			ref.Name = ref.ArchiveName()
		}
		refs = append(refs, ref)
	}
	return refs, err
}

const foldersAtOnce = 16

// deltaTablesAmong looks into the folders side by side.
func deltaTablesAmong(ctx context.Context, root store.Store, folders []store.Object) ([]table.Ref, error) {
	refs := make([]table.Ref, len(folders))
	var lookUps errgroup.Group
	lookUps.SetLimit(foldersAtOnce)
	for i, folder := range folders {
		name, isFolder := strings.CutSuffix(folder.Key, "/")
		if !isFolder || !table.ValidName(name) {
			continue
		}
		lookUps.Go(func() error {
			chance.Yield(ctx, "look into "+root.URL(folder.Key))
			found, err := deltatable.HasLog(ctx, root, folder.Key)
			if found {
				refs[i] = table.Delta.Ref(name)
			}
			return err
		})
	}
	if err := lookUps.Wait(); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(refs, func(ref table.Ref) bool { return ref == table.Ref{} }), nil
}

// Find returns the table of a name, or an error that lists the names there are.
func Find(ctx context.Context, root store.Store, name string) (table.Ref, error) {
	refs, err := List(ctx, root)
	if err != nil {
		return table.Ref{}, err
	}
	var names []string
	for _, ref := range refs {
		if ref.GoesBy(name) {
			return ref, nil
		}
		names = append(names, ref.Name)
	}
	return table.Ref{}, fmt.Errorf("%s has no table %q; it has %q", root.URL(""), name, names)
}
