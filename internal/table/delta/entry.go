package delta

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/fnv"
	"iter"
	"slices"
	"sync"
	"time"

	"github.com/otel-lakehouse/lakehouse/internal/foundation/chance"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
)

// LogFolder is where a table keeps its log.
const LogFolder = "_delta_log/"

// EntryKey returns the key of a version's log entry.
func EntryKey(version int64) string { return keyPrefix(version) + ".json" }

// keyPrefix begins the key of each of a version's files. It is padded, so keys sort by version.
func keyPrefix(version int64) string { return fmt.Sprintf("%s%020d", LogFolder, version) }

// Entry is one commit.
type Entry struct {
	Version int64
	Lines   []Line
	// Sum is a hash of the content, which tells this entry from another that had the same version.
	Sum int64
}

// readEntry reads one commit. If there is none, the error matches store.ErrNotFound or errSealed.
func readEntry(ctx context.Context, s store.Store, version int64) (*Entry, error) {
	data, err := store.Get(ctx, s, EntryKey(version))
	if err != nil {
		return nil, err
	}
	if string(data) == seal {
		return nil, fmt.Errorf("%s: %w", EntryKey(version), errSealed)
	}
	return parseEntry(version, data)
}

// FindEntry reads one commit. It returns nil if there is none, or a purge is deleting it.
func FindEntry(ctx context.Context, s store.Store, version int64) (*Entry, error) {
	entry, err := readEntry(ctx, s, version)
	if isGone(err) {
		return nil, nil
	}
	return entry, err
}

// readEntries reads a run of entries side by side, and returns them up to the first that is missing or fails.
func readEntries(ctx context.Context, s store.Store, first int64, count int) ([]*Entry, error) {
	entries, faults := readEach(ctx, s, first, count)
	for i, err := range faults {
		if errors.Is(err, store.ErrNotFound) {
			return entries[:i], nil
		}
		if err != nil {
			return entries[:i], err
		}
	}
	return entries, nil
}

// ReadAfter reads the entries that follow a version, up to a missing one, an error or the most that are wanted.
// It asks for one, and for twice as many each time that all were there.
//
// If atGap, the log goes on after a part that a purge is deleting. Otherwise a missing entry is the end of the log,
// provided that the version's own entry is found to be there afterwards.
func ReadAfter(ctx context.Context, s store.Store, version int64, most int) (entries []*Entry, atGap bool, _ error) {
	const mostAtOnce = 16
	for count := 1; count > 0; count = min(2*count, mostAtOnce, most-len(entries)) {
		some, err := readEntries(ctx, s, version+1+int64(len(entries)), count)
		entries = append(entries, some...)
		if errors.Is(err, errSealed) {
			return entries, true, nil
		}
		if len(some) < count {
			return entries, false, err
		}
	}
	return entries, false, nil
}

// Backward yields the entries from one version down to another, and ends at a missing one or after an error.
// Whatever lies before a missing entry is being deleted too.
func Backward(ctx context.Context, s store.Store, newest, oldest int64) iter.Seq2[*Entry, error] {
	return func(yield func(*Entry, error) bool) {
		for last := newest; last >= oldest; last -= entriesAtOnce {
			first := max(oldest, last-entriesAtOnce+1)
			entries, faults := readEach(ctx, s, first, int(last-first+1))
			for i, err := range slices.Backward(faults) {
				if isGone(err) || !yield(entries[i], err) || err != nil {
					return
				}
			}
		}
	}
}

func readEach(ctx context.Context, s store.Store, first int64, count int) (entries []*Entry, faults []error) {
	entries, faults = make([]*Entry, count), make([]error, count)
	var reads sync.WaitGroup
	for i := range count {
		reads.Go(func() {
			version := first + int64(i)
			chance.Yield(ctx, "entry "+s.URL(EntryKey(version)))
			entries[i], faults[i] = readEntry(ctx, s, version)
		})
	}
	reads.Wait()
	return entries, faults
}

func parseEntry(version int64, data []byte) (*Entry, error) {
	lines, err := parseLines(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", EntryKey(version), err)
	}
	return &Entry{version, lines, Sum(data)}, nil
}

// Sum is a hash that fits a txn's version.
func Sum(data []byte) int64 {
	hash := fnv.New64a()
	_, _ = hash.Write(data)
	return int64(hash.Sum64() >> 1)
}

// Info returns the entry's commitInfo, or nil.
func (e *Entry) Info() CommitInfo {
	for _, line := range e.Lines {
		if line.CommitInfo != nil {
			return line.CommitInfo
		}
	}
	return nil
}

// Time returns the in-commit timestamp, else commitInfo's, else the log file's time.
func (e *Entry) Time(ctx context.Context, s store.Store) (time.Time, error) {
	millis := cmp.Or(e.Info().Long("inCommitTimestamp"), e.Info().Long("timestamp"))
	if millis != nil {
		return time.UnixMilli(*millis).UTC(), nil
	}
	object, err := s.Stat(ctx, EntryKey(e.Version))
	return object.Modified.UTC(), err
}

// Line is a line of a log entry: an Action, or one of the kinds that our checkpoints leave out.
type Line struct {
	Action
	CommitInfo CommitInfo `json:"commitInfo,omitempty"`
	Sidecar    *Sidecar   `json:"sidecar,omitempty"`
	// Raw is the line as it was read.
	Raw []byte `json:"-"`
}

func parseLines(data []byte) ([]Line, error) {
	var lines []Line
	for i, raw := range bytes.Split(data, []byte("\n")) {
		line := Line{Raw: bytes.TrimSpace(raw)}
		if len(line.Raw) == 0 {
			continue
		}
		if err := json.Unmarshal(line.Raw, &line); err != nil {
			return nil, fmt.Errorf("line %d: %w", i+1, err)
		}
		lines = append(lines, line)
	}
	return lines, nil
}

// CommitInfo is free-form: the protocol fixes none of its fields' types.
type CommitInfo map[string]json.RawMessage

// Text returns a field as a string: bare if it is one, else as JSON. It is empty if missing.
func (c CommitInfo) Text(field string) string {
	var text string
	if json.Unmarshal(c[field], &text) != nil {
		return string(c[field])
	}
	return text
}

// Long returns a field that is a whole number, or nil.
func (c CommitInfo) Long(field string) *int64 {
	var n *int64
	if json.Unmarshal(c[field], &n) != nil {
		return nil
	}
	return n
}

// Texts returns a field that is an object, with each value as Text gives it, or nil.
func (c CommitInfo) Texts(field string) map[string]string {
	var object CommitInfo
	if json.Unmarshal(c[field], &object) != nil || object == nil {
		return nil
	}
	texts := make(map[string]string, len(object))
	for key := range object {
		texts[key] = object.Text(key)
	}
	return texts
}
