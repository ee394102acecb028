package status

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/ingest"
	"github.com/otel-lakehouse/lakehouse/internal/service"
	"github.com/otel-lakehouse/lakehouse/internal/table"
)

const (
	// readPause spares the store, however many pages are open.
	readPause = 5 * time.Second
	// readPatience is how long an answer waits for the logs. After that it has the figures of the read before.
	readPatience = 500 * time.Millisecond
	// forgetAfter frees the logs' state once nobody is looking.
	forgetAfter = time.Minute
)

// versions reads the Delta tables' logs while someone asks. The engine knows a table only as of its own
// last commit, and so misses what compaction, retention and other writers have done since.
type versions struct {
	wanted chan chan struct{} // each is closed once the logs are read

	mu    sync.Mutex
	asked time.Time
	seen  map[string]logState
}

type logState struct {
	number int64
	files  int
	err    error     // why the log could not be read
	read   time.Time // when the read began
}

func newVersions() *versions {
	return &versions{wanted: make(chan chan struct{}, 1), seen: map[string]logState{}}
}

func (v *versions) follow(ctx context.Context, of *service.Service) {
	opened := map[string]table.Table{}
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(forgetAfter):
			clear(opened)
		case done := <-v.wanted:
			for _, t := range of.Tables {
				if opened[t.Name] == nil {
					opened[t.Name] = service.NewTable(of.Settings, of.Lake, t.Name)
				}
				v.read(ctx, t.Name, opened[t.Name])
			}
			close(done)
		}
	}
}

func (v *versions) read(ctx context.Context, name string, t table.Table) {
	if _, isVersioned := t.(table.Versioned); !isVersioned {
		return // An archive has no versions.
	}
	now := logState{read: time.Now()}
	count := func(vector.Day) bool {
		now.files++
		return false
	}
	snapshot, err := t.Snapshot(ctx, table.View{Dates: count})
	now.number = -1
	if err == nil {
		now.number, now.files = snapshot.Version, now.files+len(snapshot.Files)
	} else if !errors.Is(err, table.ErrEmpty) {
		now.err = err
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	v.seen[name] = now
}

// refresh asks for a read if one is due, and gives it a moment.
func (v *versions) refresh() {
	v.mu.Lock()
	due := time.Since(v.asked) >= readPause
	if due {
		v.asked = time.Now()
	}
	v.mu.Unlock()
	if !due {
		return
	}
	done := make(chan struct{})
	select {
	case v.wanted <- done:
	default:
		return // The store is slow, and a read already waits its turn.
	}
	select {
	case <-done:
	case <-time.After(readPatience):
	}
}

// of returns what is known of a table, from the log or from the engine, whichever knows better.
// The engine does not look at a table while nothing waits for it, so only the log can tell of an idle one's fault.
func (v *versions) of(t ingest.TableStatus) logState {
	v.mu.Lock()
	defer v.mu.Unlock()
	known := logState{number: t.Version, files: t.Files, err: t.Err}
	if seen := v.seen[t.Name]; seen.read.After(t.LastCommit) {
		known.err = cmp.Or(t.Err, seen.err)
		if seen.number >= 0 {
			known.number, known.files = seen.number, seen.files
		}
	}
	return known
}
