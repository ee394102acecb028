package tabletest

import (
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/otel-lakehouse/lakehouse/internal/table/delta"
	"github.com/otel-lakehouse/lakehouse/internal/table/deltatable"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table"
)

// Event is a row with a name and several times.
type Event struct {
	Date  vector.Day `json:"otel_date" role:"event_date"`
	Name  string     `json:"name"`
	Time  *int64     `json:"at" role:"record_time"`
	Start *int64     `json:"began" role:"span_start"`
	Kind  *string    `json:"sort" role:"span_mark"`
}

// Noon is on the day of every Event.
var Noon = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

// EachFormat runs a test on an empty table "events" of each format.
func EachFormat(t *testing.T, test func(t *testing.T, root store.Store, ref table.Ref)) {
	for _, format := range []table.Format{table.Delta, table.Hive} {
		t.Run(string(format), func(t *testing.T) { test(t, Memory(), format.Ref("events")) })
	}
}

// CommitNames makes a file of each text, with a row for each of its words.
func CommitNames(t *testing.T, root store.Store, ref table.Ref, files ...string) {
	for _, names := range files {
		var batch vector.Structs[Event]
		for _, name := range strings.Fields(names) {
			batch.Add(&Event{Date: vector.DayOf(Noon), Name: name})
		}
		Commit(t, root, ref, vector.DayOf(Noon), vector.SchemaOf[Event](), batch.Take())
	}
}

// RequireNames checks the names in the table "events", which are given as words.
func RequireNames(t *testing.T, root store.Store, want string) {
	t.Helper()
	require.ElementsMatch(t, strings.Fields(want), Read(t, root, "events", "name"))
}

// MergeAll makes one file of the Delta table "events".
func MergeAll(t *testing.T, root store.Store) error {
	events := deltatable.New(root, table.Delta.Ref("events"), 0)
	from, err := events.Snapshot(t.Context(), table.View{})
	require.NoError(t, err)
	_, err = events.Rewrite(t.Context(), table.Rewrite{From: from, Inputs: from.Files, Tier: 1})
	return err
}

// AtFirstCommit returns a store that does something just before its first log entry is created.
func AtFirstCommit(root store.Store, do func()) store.Store {
	var once sync.Once
	return Watched{Store: root, Before: func(_, key string) error {
		if strings.Contains(key, delta.LogFolder) {
			once.Do(do)
		}
		return nil
	}}
}
