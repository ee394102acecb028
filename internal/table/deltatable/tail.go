package deltatable

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/delta"
)

// deltaTail reads each entry of a log in its turn. It keeps no list of the live files.
type deltaTail struct {
	ref     table.Ref
	store   store.Store
	at      logPlace
	checked time.Time // when the place was last found to be in the log
}

// logPlace is a version of a log, with what it takes to read the files that follow.
type logPlace struct {
	version  int64
	sum      int64 // of the version's entry, or zero if only a checkpoint has the version
	metadata delta.Metadata
	protocol delta.Protocol
}

func placeIn(state *delta.Snapshot) logPlace {
	return logPlace{version: state.Version, metadata: state.Metadata, protocol: state.Protocol}
}

func (t *deltaTail) table() *deltaTable { return &deltaTable{ref: t.ref, log: delta.NewTable(t.store)} }

func (t *deltaTail) Skip(ctx context.Context) (*table.Snapshot, error) {
	whole := t.table()
	snapshot, err := whole.Snapshot(ctx, table.View{})
	if err != nil {
		return nil, err
	}
	return snapshot, t.moveTo(ctx, whole.log.Snapshot)
}

func (t *deltaTail) moveTo(ctx context.Context, state *delta.Snapshot) error {
	entry, err := t.entry(ctx, state.Version)
	if err != nil {
		return err
	}
	t.at, t.checked = placeIn(state), time.Now()
	if entry != nil {
		t.at.sum = entry.Sum
	}
	return nil
}

// entry returns nil for a version that has none.
func (t *deltaTail) entry(ctx context.Context, version int64) (*delta.Entry, error) {
	if version < 0 {
		return nil, nil
	}
	return delta.FindEntry(ctx, t.store, version)
}

// mostEntries bounds the requests and the memory of a Tail that is far behind.
const mostEntries = 64

func (t *deltaTail) Next(ctx context.Context) (*table.Snapshot, error) {
	entries, atGap, err := delta.ReadAfter(ctx, t.store, t.at.version, mostEntries)
	switch {
	case len(entries) > 0: // The next call meets whatever came after them.
	case err != nil:
		return nil, err
	case atGap:
		_, err := t.findPlace(ctx)
		return nil, err
	case time.Since(t.checked) < table.LookAroundEvery:
		return nil, nil
	}
	holds, err := t.checkPlace(ctx, len(entries) > 0)
	if err != nil || !holds || len(entries) == 0 {
		return nil, err
	}
	state := delta.NewSnapshot()
	state.Metadata, state.Protocol = t.at.metadata, t.at.protocol
	for _, entry := range entries {
		state.Apply(appendsOf(entry))
	}
	snapshot, err := t.table().describe(state, table.View{}, time.Time{})
	if err != nil {
		return nil, err
	}
	t.at = placeIn(state)
	t.at.sum = entries[len(entries)-1].Sum
	if len(snapshot.Files) == 0 {
		return nil, nil
	}
	return snapshot, nil
}

// checkPlace reports whether the entry after the Tail's place continues what it has read. That is not so
// if the table was made anew, or a clean-up has overtaken the Tail. It then moves to where it can go on.
func (t *deltaTail) checkPlace(ctx context.Context, hasNext bool) (holds bool, _ error) {
	own, err := t.entry(ctx, t.at.version)
	if err != nil {
		return false, err
	}
	if own != nil && own.Sum == t.at.sum || t.at.version < 0 && hasNext {
		t.checked = time.Now()
		return true, nil
	}
	return t.findPlace(ctx)
}

// findPlace loads the table to learn where the Tail can go on, and reports whether that is where it was.
func (t *deltaTail) findPlace(ctx context.Context) (holds bool, _ error) {
	log := delta.NewTable(t.store)
	if err := log.Refresh(ctx); err != nil {
		return false, err
	}
	resume := t.at
	if log.Metadata.ID != t.at.metadata.ID {
		resume = placeIn(delta.NewSnapshot())
	}
	next, err := t.entry(ctx, resume.version+1)
	if err != nil {
		return false, err
	}
	if next == nil && log.Version != resume.version {
		return false, cmp.Or(t.moveTo(ctx, log.Snapshot), table.ErrMissed)
	}
	holds = resume.version == t.at.version
	t.at, t.checked = resume, time.Now()
	return holds, nil
}

// appendsOf returns an entry with only its changes to the table's description, and the files that it appends.
// A commit that also takes rows away is a DELETE, UPDATE, MERGE or overwrite, whose files hold the rows that stay.
func appendsOf(entry *delta.Entry) *delta.Entry {
	takesRows := func(line delta.Line) bool { return line.Remove != nil && line.Remove.DataChange }
	appends := !slices.ContainsFunc(entry.Lines, takesRows) && entry.Info().Text("operation") != "RESTORE"
	kept := &delta.Entry{Version: entry.Version}
	for _, line := range entry.Lines {
		if line.Metadata != nil || line.Protocol != nil || appends && line.Add != nil && line.Add.DataChange {
			kept.Lines = append(kept.Lines, line)
		}
	}
	return kept
}

func (t *deltaTable) NewTail() table.Tail {
	return &deltaTail{ref: t.ref, store: t.log.Store, at: placeIn(delta.NewSnapshot())}
}
