package digests

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/otel-lakehouse/lakehouse/internal/table/delta"
)

// maxHeld bounds the bytes of saved runs in memory. It is twenty minutes of 5,000 requests a second.
const maxHeld = 64 << 20

// Index is what one writer knows of a table's runs: those that are not saved yet, and those of a period.
// It reads nothing until it is needed. It belongs to the goroutine that uses its log.
type Index struct {
	log   *delta.Table
	limit int // maxHeld, but in tests

	// following is the snapshot for which the runs are complete. A reload gives the log another one.
	following *delta.Snapshot
	loads     int // how often the runs were read anew
	runs      []run
	size      int     // of the runs, in bytes
	held      period  // every run that overlaps it is among the runs
	isCramped bool    // the held period would begin earlier, but for the limit
	offsets   offsets // nil until a search needs them

	unreadable error // the first that Unreadable has not returned yet
	saved      atomic.Pointer[savedMark]
}

// Follow returns the index of a log, which from now on is shown each entry that the log reads or writes.
func Follow(log *delta.Table) *Index {
	x := newIndex(log)
	log.Followed = x.follow
	return x
}

func newIndex(log *delta.Table) *Index { return &Index{log: log, limit: maxHeld, held: never} }

func (x *Index) follow(entry *delta.Entry) {
	if x.following != x.log.Snapshot {
		return
	}
	x.addEntry(entry)
	if x.size > 2*x.limit { // Trim comes only after a commit, and the writer may be unable to make one.
		x.forget()
	}
}

func (x *Index) forget() {
	x.following, x.runs, x.size, x.held, x.offsets = nil, nil, 0, never, nil
}

func (x *Index) addEntry(entry *delta.Entry) {
	r, err := runOf(entry)
	x.noteUnreadable(delta.EntryKey(entry.Version), err)
	if r.count() > 0 {
		x.add(r)
	}
	if x.offsets != nil {
		x.offsets.addRuns(r)
	}
}

func (x *Index) add(r run) { x.runs, x.size = append(x.runs, r), x.size+len(r.encoded) }

func (x *Index) noteUnreadable(key string, err error) {
	if err != nil && x.unreadable == nil {
		x.unreadable = fmt.Errorf("%s: %w, so a resend of its requests is stored again", x.log.Store.URL(key), err)
	}
}

// Unreadable tells, once, of runs that were passed over. They must not stop a table.
func (x *Index) Unreadable() error {
	err := x.unreadable
	x.unreadable = nil
	return err
}

// load reads the runs that are only in the log, unless the index has followed it since it last did.
func (x *Index) load(ctx context.Context) error {
	if x.following == x.log.Snapshot {
		return nil
	}
	x.forget()
	for entry, err := range delta.Backward(ctx, x.log.Store, x.log.Version, x.firstUnsaved()) {
		if err != nil {
			return err
		}
		if x.tookEffect(entry) {
			x.addEntry(entry)
		}
	}
	slices.Reverse(x.runs)
	x.following = x.log.Snapshot
	x.loads++
	return nil
}

// tookEffect reports whether the table has an entry's requests. A writer that was paused can put an entry
// where a clean-up has deleted one. That is no commit, and its writer's position shows it.
func (x *Index) tookEffect(entry *delta.Entry) bool {
	return !slices.ContainsFunc(entry.Lines, func(line delta.Line) bool {
		return line.Txn != nil && x.log.Txns[line.Txn.AppID].Version < line.Txn.Version
	})
}

// keepOnly narrows the held period, and drops the saved runs outside it.
func (x *Index) keepOnly(narrower period) {
	first := x.firstUnsaved()
	x.held = narrower
	x.runs = slices.DeleteFunc(x.runs, func(r run) bool { return r.version < first && !r.overlaps(narrower) })
	x.size = 0
	for _, r := range x.runs {
		x.size += len(r.encoded)
	}
}

// Trim drops what the index no longer needs, and beyond its limit the oldest runs too. Call it between commits.
func (x *Index) Trim() {
	if x.offsets.count() > 2*maxSpans { // The saved ones are fewer.
		x.offsets = nil
	}
	x.keepOnly(x.held)
	if x.size <= x.limit {
		return
	}
	excess, kept, first := x.size-x.limit, x.held, x.firstUnsaved()
	oldestFirst := slices.SortedFunc(slices.Values(x.runs), func(a, b run) int { return cmp.Compare(a.to, b.to) })
	for _, r := range oldestFirst {
		if excess > 0 && r.version < first {
			excess, kept.from, x.isCramped = excess-len(r.encoded), r.to+1, true
		}
	}
	x.keepOnly(kept)
}

// isFullBefore reports whether the limit has cost the index runs before a time although it holds many of those.
// When a journal is drained late, it is the later runs that fill the index, and they are no reason to search less.
func (x *Index) isFullBefore(millis int64) bool {
	size := 0
	for _, r := range x.runs {
		if r.from <= millis {
			size += len(r.encoded)
		}
	}
	return x.isCramped && size >= x.limit/2
}
