// Package erasure gives an erase.Job what only the command line has: the places that a collector's settings name,
// and conditions in SQL.
package erasure

import (
	"cmp"
	"context"
	"fmt"

	"github.com/otel-lakehouse/lakehouse/internal/cli/lakes"
	"github.com/otel-lakehouse/lakehouse/internal/jobs/erase"
	"github.com/otel-lakehouse/lakehouse/internal/service"
	"github.com/otel-lakehouse/lakehouse/internal/service/settings"
	"github.com/otel-lakehouse/lakehouse/internal/storage/connect"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
)

// Cover extends a job on the lake at a URL to the catalog, the journal, the archive and the replicas of some settings.
func Cover(ctx context.Context, job *erase.Job, url string, lake *settings.Lake) (err error) {
	job.Catalog = service.NewCatalog(lake)
	if lake.Journal.Directory != "" {
		journal, err := lakes.OpenStore(ctx, lake.Journal.Directory)
		if err != nil {
			return fmt.Errorf("journal.directory: %w", err)
		}
		job.Journals = []store.Store{journal}
	}
	if !lake.Archive.HasValue() {
		return nil
	}
	archive := lake.Archive.Get()
	job.Workspace = archive.WorkspaceID
	job.Copies, err = openCopies(ctx, url, append([]string{cmp.Or(archive.URL, url)}, archive.Replicas...))
	if err != nil {
		return fmt.Errorf("archive: %w", err)
	}
	return nil
}

// openCopies opens each place once, and leaves out the lake itself.
// A URL's options count, since two endpoints may each have a bucket of the same name.
func openCopies(ctx context.Context, lakeURL string, urls []string) (copies []store.Store, _ error) {
	lake, err := store.Parse(lakeURL)
	if err != nil {
		return nil, err
	}
	seen := map[store.Location]bool{lake: true}
	for _, url := range urls {
		location, err := store.Parse(url)
		if err != nil {
			return nil, err
		}
		if seen[location] {
			continue
		}
		seen[location] = true
		root, err := connect.Open(ctx, location)
		if err != nil {
			return nil, err
		}
		copies = append(copies, root)
	}
	return copies, nil
}
