package ingest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
)

// rosterFile lies beside the journal's segments, and lists the tables that their entries were accepted for.
// It is JSON, and is written at each start, before the first request. It speaks only for the entries that are marked
// as Listed, since an earlier release may have used the journal meanwhile.
const (
	rosterFile    = "tables.json"
	rosterVersion = 1
)

type roster struct {
	Version int           `json:"version"`
	Tables  []rosterEntry `json:"tables"`
	// After is set while the journal has entries from before this list was begun, and is the last of them.
	// Their marks are of a list that has been deleted.
	After uint64 `json:"after,omitempty"`
}

type rosterEntry struct {
	Name       string `json:"name"`
	Definition string `json:"definition"`
	// Until is set once the table has changed or has left the settings. It is the last entry that was accepted under
	// this definition. A table's definitions are listed oldest first.
	Until uint64 `json:"until,omitempty"`
}

func (e *Engine) journalFolder() store.Store {
	return store.Local(e.options.Journal.FS, e.options.Journal.Dir)
}

// readRoster returns one that speaks for no entry if there is none, as in a new journal or one of the first releases.
func (e *Engine) readRoster(ctx context.Context) (listed roster, _ error) {
	data, err := store.Get(ctx, e.journalFolder(), rosterFile)
	if errors.Is(err, store.ErrNotFound) {
		return roster{After: math.MaxUint64}, nil
	}
	if err == nil {
		if err = json.Unmarshal(data, &listed); err != nil {
			err = fmt.Errorf("%w; delete the file, and start with the tables that the last run had", err)
		}
	}
	if err == nil && listed.Version != rosterVersion {
		err = fmt.Errorf("format version %d was written by a newer Lakehouse; upgrade to read it", listed.Version)
	}
	if err != nil {
		return listed, fmt.Errorf("%s: %w", e.journalFolder().URL(rosterFile), err)
	}
	return listed, nil
}

// saveRoster lists the present feeds, unless those are listed already.
func (e *Engine) saveRoster(ctx context.Context, listed roster) error {
	now := roster{Version: rosterVersion, After: e.listedAfter}
	for _, f := range e.feeds {
		for _, t := range f.former {
			now.Tables = append(now.Tables, rosterEntry{Name: f.Name, Definition: t.Definition, Until: t.until})
		}
		if f.Definition == "" {
			continue
		}
		now.Tables = append(now.Tables, rosterEntry{Name: f.Name, Definition: f.Definition})
		if f.removal != nil {
			now.Tables[len(now.Tables)-1].Until = f.removal.until
		}
	}
	if len(now.Tables) == 0 {
		return nil
	}
	if !slices.Equal(now.Tables, listed.Tables) || now.After != listed.After {
		data, _ := json.Marshal(now) // Numbers and strings always encode.
		if err := e.journalFolder().Put(ctx, rosterFile, store.Bytes(data)); err != nil {
			return err
		}
	}
	e.hasRoster = true
	return nil
}
