package delta

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
)

// If each of n writers read every entry, a commit would cost n requests. But a writer that only appends
// needs little of what the others did: the protocol, the metadata and the txns. So where several write,
// each entry has a recap of those just before it, and an appender reads the newest and skips the rest.
//
// Nothing else about a commit changes. An entry without a recap, such as another engine's, is simply read
// in its turn, and no recap reaches back over a change of protocol or metadata.

// recapField is the field of commitInfo that holds a recap, as JSON.
const recapField = "lakehouseRecap"

// recap tells what the entries after one version did, up to but not including the entry that holds it.
// None of them has a protocol or a metaData action.
type recap struct {
	Format int   `json:"format"`
	After  int64 `json:"after"`
	// Files is how many were live after them.
	Files int `json:"files"`
	// Txns has the last txn that they gave each application.
	Txns map[string]recapTxn `json:"txns"`
}

type recapTxn struct {
	Version int64 `json:"version"`
	Entry   int64 `json:"entry"` // the version of the entry that set it
}

const (
	recapFormat = 1
	// recapReach is the most entries, and the most txns, that a recap covers.
	recapReach = 32
)

// NewAppender returns a table for a writer that never looks at the files. Among other writers, its
// snapshot comes to lack them. It still counts them, and has the protocol, the metadata and every txn.
func NewAppender(s store.Store) *Table {
	t := NewTable(s)
	t.maySkip = true
	return t
}

func emptyRecap(after int64) recap {
	return recap{Format: recapFormat, After: after, Txns: map[string]recapTxn{}}
}

// add extends a recap by the next entry.
func (r *recap) add(entry *Entry) {
	for _, line := range entry.Lines {
		if line.Metadata != nil || line.Protocol != nil {
			*r = emptyRecap(entry.Version)
			return
		}
		if line.Txn != nil {
			r.Txns[line.Txn.AppID] = recapTxn{line.Txn.Version, entry.Version}
		}
	}
	r.After = max(r.After, entry.Version-recapReach)
	maps.DeleteFunc(r.Txns, func(_ string, txn recapTxn) bool { return txn.Entry <= r.After })
	if len(r.Txns) > recapReach {
		*r = emptyRecap(entry.Version)
	}
}

// recap returns the entry's recap, if it has one in a format that we know.
func (e *Entry) recap() (r recap, found bool) {
	err := json.Unmarshal(e.Info()[recapField], &r)
	return r, err == nil && r.Format == recapFormat
}

// crowded reports whether several writers have appended lately. A lone writer's entries need no recap.
func (t *Table) crowded() bool { return len(t.recent.Txns) > 1 && t.othersAppended > t.recent.After }

// readOn moves the snapshot to the end of the log. It returns the last entry that it read, or nil.
// An appender first looks where the end would be if each other writer had committed once.
func (t *Table) readOn(ctx context.Context) (last *Entry, _ error) {
	maySkip, step := t.maySkip, int64(1)
	if maySkip && t.othersRecap {
		step = max(int64(len(t.recent.Txns))-1, 1)
	}
	t.othersRecap = false
	for end := newSearch(); t.Version+1 < end.missing; {
		entry, err := ReadEntry(ctx, t.Store, t.Version+step)
		switch {
		case errors.Is(err, store.ErrNotFound):
			end.missing = t.Version + step
		case err != nil:
			return nil, err
		case step == 1 || t.skipTo(entry):
			t.advance(entry)
			t.noteOthers(entry)
			last = entry
		default:
			maySkip = false
		}
		step = 1
		if maySkip && (t.othersRecap || last == nil) {
			step = end.stepFrom(t.Version)
		}
	}
	return last, nil
}

// search looks for the end of a log, with steps that double until one goes too far, and then halve.
type search struct {
	missing int64 // the first version that is known to have no entry
	stride  int64
}

func newSearch() *search { return &search{missing: math.MaxInt64, stride: 1} }

func (s *search) stepFrom(version int64) int64 {
	if s.missing < math.MaxInt64 {
		return max((s.missing-version)/2, 1)
	}
	step := s.stride
	s.stride = min(2*step, recapReach)
	return step
}

// noteOthers takes note of an entry that another writer has made.
func (t *Table) noteOthers(entry *Entry) {
	_, t.othersRecap = entry.recap()
	if slices.ContainsFunc(entry.Lines, func(line Line) bool { return line.Txn != nil }) {
		t.othersAppended = entry.Version
	}
}

// skipTo moves the snapshot to the version before an entry, if the entry's recap reaches back far enough.
func (t *Table) skipTo(entry *Entry) bool {
	skipped, found := entry.recap()
	if !found || skipped.After > t.Version {
		return false
	}
	for app, txn := range skipped.Txns {
		t.Txns[app] = *newTxn(app, txn.Version, time.Now().UnixMilli())
		t.recent.Txns[app] = txn
	}
	t.forgetFiles(skipped.Files)
	t.Version = entry.Version - 1
	return true
}
