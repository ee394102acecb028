package erase

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/otel-lakehouse/lakehouse/internal/ingest"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/match"
)

// Collectors keep some requests as they came, until someone removes them. Such a file is the only copy of other
// people's records too, and cannot be decoded or rewritten, so an erasure only searches it and names it.

// lakeJournals is where a lake on a disk has its collectors' journals by default.
const lakeJournals = "_journal"

// requestFile names a kind of such files.
type requestFile string

const setAside, damagedSegment requestFile = "set-aside request", "damaged journal segment"

// requestFolder is a folder in which some of the files hold requests.
type requestFolder struct {
	store.Store
	kind  requestFile
	holds func(key string) bool
}

func (e *Erasure) requestFolders() []requestFolder {
	isCovered := func(key string) bool {
		of, _, _ := strings.Cut(key, "/")
		return e.Table == "" || strings.EqualFold(e.Table, of) || of == ingest.NoTable // It may be of any table.
	}
	folders := []requestFolder{{store.Sub(e.Lake, ingest.SetAsideFolder), setAside, isCovered}}
	isDamaged := func(key string) bool { return path.Ext(key) == ".damaged" }
	for _, journal := range append([]store.Store{store.Sub(e.Lake, lakeJournals)}, e.Journals...) {
		folders = append(folders, requestFolder{journal, damagedSegment, isDamaged})
	}
	return folders
}

// heldFile is a file of requests that has some of the records to erase, or may have.
type heldFile struct {
	url   string
	fault error
}

// searchRequests replaces what an earlier search has found.
func (e *Erasure) searchRequests(ctx context.Context) {
	e.held = nil
	for _, folder := range e.requestFolders() {
		files, err := folder.List(ctx, "", true)
		if errors.Is(err, fs.ErrPermission) && folder.kind == damagedSegment {
			e.warn("Warning: you may not read %s, so its damaged segments were not searched.", folder.URL(""))
		} else if err != nil {
			e.held = append(e.held, heldFile{folder.URL(""), fmt.Errorf("%s: %w", folder.URL(""), err)})
		}
		for _, file := range files {
			url := folder.URL(file.Key)
			isKnown := slices.ContainsFunc(e.held, func(f heldFile) bool { return f.url == url })
			if !folder.holds(file.Key) || isKnown || ctx.Err() != nil {
				continue
			}
			if err := e.searchFile(ctx, folder, file.Key); err != nil {
				e.held = append(e.held, heldFile{url, fmt.Errorf("the %s %s %w", folder.kind, url, err)})
			}
		}
	}
}

// searchFile returns what keeps a file from counting as clean.
func (e *Erasure) searchFile(ctx context.Context, folder store.Store, key string) error {
	const advice = "recover what you need from it, delete it, and run this again"
	values, hasValues := e.Condition.(Values)
	if !hasValues {
		return errors.New("may hold such records, which SQL cannot tell; use --attr or --grep, or " + advice)
	}
	data, err := store.Get(ctx, folder, key)
	switch {
	case errors.Is(err, store.ErrNotFound):
	case err != nil:
		return fmt.Errorf("could not be searched: %w", err)
	case match.Condition(values).MayBeIn(data):
		return errors.New("holds the value, and cannot be rewritten; " + advice)
	}
	return nil
}
