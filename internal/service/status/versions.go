package status

import (
	"context"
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
	if !t.CanRewrite() {
		return // An archive has no versions.
	}
	now := logState{read: time.Now()}
	count := func(vector.Day) bool {
		now.files++
		return false
	}
	snapshot, err := t.Snapshot(ctx, table.View{Dates: count})
	v.mu.Lock()
	defer v.mu.Unlock()
	if err != nil {
		delete(v.seen, name) // The engine reports a table's failures.
		return
	}
	now.number, now.files = snapshot.Version, now.files+len(snapshot.Files)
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

// of returns a table's version and its number of files, from the log or from the engine, whichever knows better.
func (v *versions) of(t ingest.TableStatus) (number int64, files int) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if seen := v.seen[t.Name]; seen.read.After(t.LastCommit) {
		return seen.number, seen.files
	}
	return t.Version, t.Files
}
