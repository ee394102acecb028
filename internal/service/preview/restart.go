package preview

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/otel-lakehouse/lakehouse/internal/ingest"
	"github.com/otel-lakehouse/lakehouse/internal/service"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table/delta"
)

// lakePatience keeps a bucket that is down from holding up the rows.
const lakePatience = 5 * time.Second

// CheckRestart returns an error if a running service would not start again with a drafted table.
// It tells warn of what else the draft would change in the lake.
func CheckRestart(ctx context.Context, running *service.Service, drafted ingest.Table, warn func(text string)) error {
	at := slices.IndexFunc(running.Tables, func(t ingest.Table) bool { return t.Name == drafted.Name })
	if at >= 0 {
		// The lake may lack these columns so far, but the stop commits what has arrived by then.
		present := running.Tables[at].Layout.Schema
		if _, err := delta.CheckColumns(present, drafted.Layout.Schema); err != nil {
			return err
		}
		dropped, _ := delta.CheckColumns(drafted.Layout.Schema, present) // It finds the same faults.
		if len(dropped) > 0 {
			var names []string
			for _, column := range dropped {
				names = append(names, column.Name)
			}
			warn(fmt.Sprintf("table %s: new rows would no longer fill %s", drafted.Name, strings.Join(names, ", ")))
		}
	}
	ctx, cancel := context.WithTimeout(ctx, lakePatience)
	defer cancel()
	sink := service.ImportTargets(running.Settings, []ingest.Table{drafted}, unchanged{running.Lake})[0].Sink
	switch err := sink.Open(ctx); {
	case ingest.Misconfigured(err):
		return err
	case err != nil:
		warn(fmt.Sprintf("table %s: its columns could not be checked against the lake's: %v", drafted.Name, err))
	case at < 0 && sink.State().Files > 0:
		warn(fmt.Sprintf("table %s: the lake already has a table of this name, which would get the rows", drafted.Name))
	}
	return nil
}

// unchanged is a store that ignores writes. Opening a sink would save a marker.
type unchanged struct{ store.Store }

func (unchanged) Put(context.Context, string, store.Content) error           { return nil }
func (unchanged) Create(context.Context, string, store.Content) error        { return nil }
func (unchanged) Replace(context.Context, store.Object, store.Content) error { return nil }
func (unchanged) Delete(context.Context, string) error                       { return nil }
