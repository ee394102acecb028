package observe

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/ingest"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/delta"
	"github.com/otel-lakehouse/lakehouse/internal/table/deltatable"
)

// place is how far one of the three tables has read a watched log.
//
// The sum is zero if the entry was missing. A table then gives the sum that it has retired, if it has one. That does
// no harm, since a missing entry comes back only in a table that was made anew.
type place struct {
	step    int64 // counts its commits for that log; guards the others
	next    int64 // the version to read next
	sum     int64 // of the entry before that
	tableID int64 // a hash of the watched table's id
}

func (w *watched) writer() string { return delta.ObserverApp + w.url }

func (p *place) parts() map[string]*int64 {
	return map[string]*int64{"": &p.step, " next": &p.next, " sum": &p.sum, " table": &p.tableID}
}

func (w *watched) placeIn(ctx context.Context, sink table.Sink) (p place, err error) {
	for suffix, part := range p.parts() {
		if *part, err = sink.Position(ctx, w.writer()+suffix); err != nil {
			return p, err
		}
	}
	return p, nil
}

// follow brings the three tables up to date, and returns the commits that were new.
func (o *Observer) follow(ctx context.Context, w *watched) (commits int64, _ error) {
	defer func() { w.listing = nil }()
	for _, name := range Tables {
		for sink := o.sinks[name]; sink != nil; {
			at, err := w.placeIn(ctx, sink)
			if err != nil {
				return commits, fmt.Errorf("table %s: %w", name, err)
			}
			p := pass{Observer: o, watched: w, name: name, place: at}
			p.committer = ingest.Committer{Sink: sink, Retry: table.RetryAFewTimes}
			more, err := p.run(ctx)
			if err != nil && !errors.Is(err, table.ErrMoved) { // If so, another observer was quicker.
				return commits, err
			}
			if name == RawActions {
				commits += p.taken
			}
			if !more && err == nil {
				break
			}
		}
	}
	return commits, nil
}

// pass is one commit to one of the three tables.
type pass struct {
	*Observer
	*watched
	place
	name      string
	committer ingest.Committer
	taken     int64

	raw       vector.Structs[rawAction]
	commits   vector.Structs[commitRow]
	snapshots vector.Structs[snapshotRow]
}

const (
	batchRows = 2048
	// A pass ends after this many versions, so that a crash costs little.
	maxVersions = 2000
)

func (p *pass) notice(format string, arguments ...any) {
	if p.name == RawActions && p.options.Notice != nil {
		p.options.Notice(p.url + ": " + fmt.Sprintf(format, arguments...))
	}
}

// hasNews needs two requests, however long the log is.
func (p *pass) hasNews(ctx context.Context) (news, replaced bool, _ error) {
	if p.next == 0 {
		return true, false, nil
	}
	last, err := delta.FindEntry(ctx, p.source.Store, p.next-1)
	if last == nil {
		return true, false, err
	}
	if last.Sum != p.sum {
		return true, p.sum != 0, nil
	}
	_, err = p.source.Store.Stat(ctx, delta.EntryKey(p.next))
	if errors.Is(err, store.ErrNotFound) {
		return false, false, nil
	}
	return true, false, err
}

func (p *pass) run(ctx context.Context) (more bool, err error) {
	news, replaced, err := p.hasNews(ctx)
	if !news || err != nil {
		return false, err
	}
	source := p.source
	if p.listing == nil {
		err = p.list(ctx)
		if err == nil {
			err = source.Refresh(ctx)
		}
		if err != nil {
			return false, err
		}
	}
	if !source.Exists() {
		return false, errors.New("there is no Delta table here")
	}
	id := delta.Sum([]byte(source.Metadata.ID))
	if p.next > 0 && (replaced || id != p.tableID) {
		p.notice("the table was dropped and made again; it is read from its start, under its new table_id")
		p.next = 0
	}
	p.tableID = id
	if err := p.list(ctx); err != nil {
		return false, err
	}
	if p.name == ActionSnapshots {
		more, err = p.takeSnapshots(ctx)
	} else {
		more, err = p.takeEntries(ctx)
	}
	if err != nil || p.taken == 0 {
		return false, err
	}
	return more, p.commit(ctx)
}

// list lists the log from the last entry that was read, unless an earlier pass has gone back as far.
func (p *pass) list(ctx context.Context) (err error) {
	last := max(p.next-1, 0)
	if p.listing == nil || p.listedSince > last {
		p.listing, err = delta.ListSince(ctx, p.source.Store, last)
		p.listedSince = last
	}
	return err
}

func (p *pass) commit(ctx context.Context) error {
	err := errors.Join(flush(ctx, p, &p.raw, 1), flush(ctx, p, &p.commits, 1), flush(ctx, p, &p.snapshots, 1))
	if err != nil {
		return err
	}
	step := table.Step{Writer: p.writer(), From: p.step, To: p.step + 1, Also: map[string]int64{}}
	p.step++
	for suffix, part := range p.parts() {
		step.Also[p.writer()+suffix] = *part
	}
	if _, err := p.committer.Commit(ctx, step); err != nil {
		return fmt.Errorf("table %s: %w", p.name, err)
	}
	return errors.Join(p.committer.Sink.AfterCommit(ctx), p.committer.Sink.Wait())
}

// flush writes the rows that have been collected, if there are at least so many.
func flush[T any](ctx context.Context, p *pass, rows *vector.Structs[T], least int) error {
	if rows.Rows() < least {
		return nil
	}
	return p.committer.Write(ctx, vector.DayOf(time.Now()), rows.Take())
}

func (p *pass) full() bool { return p.taken == maxVersions || p.committer.Due() }

func (p *pass) origin(version int64, committed time.Time) origin {
	return origin{p.puid, version, committed, vector.DayOf(committed), p.source.Metadata.ID}
}

// read returns an entry, and moves the place past it. It returns nil for one that has gone.
func (p *pass) read(ctx context.Context, version int64) (*delta.Entry, origin, error) {
	entry, err := delta.FindEntry(ctx, p.source.Store, version)
	if entry == nil {
		return nil, origin{}, err
	}
	committed, err := entry.Time(ctx, p.source.Store)
	p.next, p.sum = version+1, entry.Sum
	p.taken++
	return entry, p.origin(version, committed), err
}

func (p *pass) takeEntries(ctx context.Context) (more bool, _ error) {
	first, _ := slices.BinarySearch(p.listing.Entries, p.next)
	for _, version := range p.listing.Entries[first:] {
		if p.full() {
			return true, nil
		}
		expected := p.next
		entry, at, err := p.read(ctx, version)
		if err != nil {
			return false, err
		}
		if entry == nil { // It has gone since the listing.
			continue
		}
		if version > expected {
			p.notice("there is a gap: versions %d to %d were cleaned up before they were read", expected, version-1)
		}
		file := logFile{p.source.Store.URL(delta.EntryKey(version)), p.url, time.Now(), at}
		if info := entry.Info(); p.name == CommitInfo && info != nil {
			p.commits.Add(&commitRow{*newHistory(info, at), file})
			err = flush(ctx, p, &p.commits, batchRows)
		}
		for i := 0; p.name == RawActions && i < len(entry.Lines) && err == nil; i++ {
			p.raw.Add(newRawAction(entry.Lines[i], file))
			err = flush(ctx, p, &p.raw, batchRows)
		}
		if err != nil {
			return false, err
		}
	}
	return false, nil
}

func (p *pass) takeSnapshots(ctx context.Context) (more bool, _ error) {
	first, last := max(p.next, p.listing.Earliest()), p.listing.Latest()
	if limit := p.options.SnapshotVersions; limit > 0 {
		first = max(first, last-limit+1)
	}
	if first > last {
		return false, nil
	}
	state, err := p.listing.Snapshot(ctx, first)
	if err != nil {
		return false, err
	}
	for version := first; version <= last; version++ {
		if p.full() {
			return true, nil
		}
		entry, at, err := p.read(ctx, version)
		switch {
		case err != nil:
			return false, err
		case entry == nil && version > first:
			return false, fmt.Errorf("version %d was cleaned up while the log was read; observe it again", version)
		case entry == nil: // It is known only from its checkpoint.
			at = p.origin(version, p.listing.CheckpointTime(version))
			p.next, p.sum = version+1, 0
			p.taken++
		case version > first:
			state.Apply(entry)
		}
		for _, file := range state.Files() {
			p.snapshots.Add(&snapshotRow{p.url, at, deltatable.WithoutIndex(file)})
			if err := flush(ctx, p, &p.snapshots, batchRows); err != nil {
				return false, err
			}
		}
	}
	return false, nil
}
