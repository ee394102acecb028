package serve

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/otel-lakehouse/lakehouse/internal/foundation/lru"
	"github.com/otel-lakehouse/lakehouse/internal/read/serve/access"
	"github.com/otel-lakehouse/lakehouse/internal/read/serve/api"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/records"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rows"
)

// signalTables shows each reader the tables of one signal as one, without what it must not see.
// Every query gets its table here.
type signalTables struct {
	signal  request.Signal
	members []*freshTable
	views   *lru.Cache[string, *view] // by the scope of their readers
}

// view is kept for as long as its snapshots are the last, since making it takes a look at every file.
type view struct {
	of    []*opened
	table records.Table
}

// mostViews is how many are kept for a signal.
const mostViews = 64

func newSignalTables(signal request.Signal, config Config) *signalTables {
	t := &signalTables{signal: signal, views: lru.New[string, *view](mostViews)}
	for i, name := range config.Tables[signal] {
		if !slices.Contains(config.Tables[signal][:i], name) {
			source := records.Source{Root: config.Root, Name: name, Cache: config.Cache}
			t.members = append(t.members, newFreshTable(source, signal, config.Log))
		}
	}
	return t
}

// of returns the tables that a reader may read. There is at least one.
func (t *signalTables) of(reader *access.Reader) ([]*freshTable, error) {
	isClosed := func(m *freshTable) bool { return !reader.MayRead(m.source.Name) }
	if members := slices.DeleteFunc(slices.Clone(t.members), isClosed); len(members) > 0 {
		return members, nil
	}
	message := fmt.Sprintf("the reader %s may read no table of %s", reader.Name, t.signal)
	return nil, &api.Error{Status: http.StatusForbidden, Message: message}
}

// since returns a snapshot that has every commit made before a moment.
func (t *signalTables) since(ctx context.Context, notBefore time.Time, reader *access.Reader) (records.Table, error) {
	members, err := t.of(reader)
	if err != nil {
		return records.Table{}, err
	}
	now := make([]*opened, len(members))
	var opening errgroup.Group
	for i, member := range members {
		opening.Go(func() (err error) {
			now[i], err = member.since(ctx, notBefore)
			return err
		})
	}
	if err := opening.Wait(); err != nil {
		return records.Table{}, err
	}
	if known, isKept := t.views.Get(reader.Scope()); isKept && slices.Equal(known.of, now) {
		return known.table, nil
	}
	whole, err := t.unite(members, now)
	if err != nil {
		return records.Table{}, err
	}
	limited := whole.Limited(reader.Limit, t.signal)
	t.views.Put(reader.Scope(), &view{now, limited}, 1)
	return limited, nil
}

// unite passes over a missing table among others, since a team's has no commit until the team has sent something.
func (t *signalTables) unite(members []*freshTable, now []*opened) (records.Table, error) {
	var present []*table.Snapshot
	for _, one := range now {
		if one.err == nil {
			present = append(present, one.table.Snapshot)
		} else if !one.isMissing() {
			return records.Table{}, one.err
		}
	}
	switch first := members[0].source; {
	case len(present) > 0:
		whole := records.Of(table.Union(present...))
		whole.Cache = first.Cache
		return whole, nil
	case len(t.members) == 1 && t.isChosen(): // Its name is more likely to be mistyped.
		return records.Table{}, missingTable{t.signal, now[0].err}
	default:
		return emptyTable(first.Name, t.signal)
	}
}

// isChosen reports whether the tables have other names than the usual one, and so are surely meant to exist.
func (t *signalTables) isChosen() bool {
	return len(t.members) > 1 || t.members[0].source.Name != t.signal.String()
}

// missingTable is the fault of the server's flags. It names the lake's other tables, so not every reader may see it.
type missingTable struct {
	signal request.Signal
	cause  error
}

func (m missingTable) Error() string {
	return fmt.Sprintf("--%s-table names a table that is missing: %v", m.signal, m.cause)
}

// emptyTable stands for one that has no commit yet.
func emptyTable(name string, signal request.Signal) (records.Table, error) {
	otel := rows.Schemas[0]
	layout, err := rows.NewLayout(map[request.Signal][]rows.Column{signal: otel.Columns(signal, nil)}, nil)
	if err != nil {
		return records.Table{}, fmt.Errorf("the columns of %s: %w", signal, err)
	}
	return records.Of(&table.Snapshot{Ref: table.Delta.Ref(name), Schema: layout.Schema}), nil
}
