package delta

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
)

// Log is a listing of a table's log.
type Log struct {
	// Entries are the versions that have a log entry, in order.
	Entries []int64

	store       store.Store
	modified    map[int64]time.Time
	checkpoints []checkpoint // the complete ones, in order
	keys        []string     // of every file that clean-up may delete, in order
}

type checkpoint struct {
	version int64
	parts   []store.Object
}

// checkpointSuffix matches classic, multi-part and V2 checkpoints. Its group is the number of parts.
var checkpointSuffix = regexp.MustCompile(
	`^checkpoint\.(?:parquet|\d{10}\.(\d{10})\.parquet|[0-9a-fA-F-]{36}\.(?:json|parquet))$`)

// ListLog lists a table's log. It does not trust _last_checkpoint: only a listing
// shows a gap, into which a writer must never commit.
func ListLog(ctx context.Context, s store.Store) (*Log, error) {
	objects, err := s.List(ctx, LogFolder, false)
	if err != nil {
		return nil, err
	}
	log := &Log{store: s, modified: map[int64]time.Time{}}
	type set struct{ version, parts int64 }
	multipart := map[set][]store.Object{}
	for _, object := range objects {
		digits, suffix, _ := strings.Cut(strings.TrimPrefix(object.Key, LogFolder), ".")
		number, err := strconv.ParseUint(digits, 10, 62)
		if err != nil || len(digits) != 20 {
			continue
		}
		version := int64(number)
		log.keys = append(log.keys, object.Key)
		match := checkpointSuffix.FindStringSubmatch(suffix)
		switch {
		case suffix == "json":
			log.Entries = append(log.Entries, version)
			log.modified[version] = object.Modified
		case match != nil && match[1] == "":
			log.checkpoints = append(log.checkpoints, checkpoint{version, []store.Object{object}})
		case match != nil:
			parts, _ := strconv.ParseInt(match[1], 10, 64)
			id := set{version, parts}
			multipart[id] = append(multipart[id], object)
		}
	}
	for id, parts := range multipart {
		if int64(len(parts)) == id.parts {
			log.checkpoints = append(log.checkpoints, checkpoint{id.version, parts})
		}
	}
	slices.SortStableFunc(log.checkpoints, func(a, b checkpoint) int { return cmp.Compare(a.version, b.version) })
	return log, nil
}

// CheckpointTime returns when a version's checkpoint was written, or zero if it has none.
func (l *Log) CheckpointTime(version int64) time.Time {
	for _, c := range l.checkpoints {
		if c.version == version {
			return c.parts[0].Modified.UTC()
		}
	}
	return time.Time{}
}

// Latest returns the newest version, or -1.
func (l *Log) Latest() int64 {
	latest := int64(-1)
	if len(l.Entries) > 0 {
		latest = l.Entries[len(l.Entries)-1]
	}
	if len(l.checkpoints) > 0 {
		latest = max(latest, l.checkpoints[len(l.checkpoints)-1].version)
	}
	return latest
}

// Earliest returns the oldest version from which every later one can be rebuilt, or -1.
func (l *Log) Earliest() int64 {
	unbroken := l.Latest() + 1 // every entry from here on is there
	for _, version := range slices.Backward(l.Entries) {
		if version == unbroken-1 {
			unbroken--
		}
	}
	if unbroken == 0 {
		return min(0, l.Latest())
	}
	for _, c := range l.checkpoints {
		if c.version >= unbroken-1 {
			return c.version
		}
	}
	return -1
}

// Snapshot rebuilds the table at a version, from the newest checkpoint that can be read.
func (l *Log) Snapshot(ctx context.Context, version int64) (*Snapshot, error) {
	s, _, err := l.rebuild(ctx, version)
	return s, err
}

// rebuild also returns the checkpoint that it began from, or nil.
func (l *Log) rebuild(ctx context.Context, version int64) (_ *Snapshot, from *checkpoint, _ error) {
	s := NewSnapshot()
	var unreadable error
	for _, c := range slices.Backward(l.checkpoints) {
		if c.version > version {
			continue
		}
		found, err := readCheckpoint(ctx, l.store, c)
		if err == nil {
			s, from = found, &c
			break
		}
		unreadable = cmp.Or(unreadable, err)
	}
	for s.Version < version {
		entry, err := ReadEntry(ctx, l.store, s.Version+1)
		if errors.Is(err, store.ErrNotFound) {
			err = errors.Join(fmt.Errorf("the log has no entry or checkpoint for version %d", s.Version+1), unreadable)
		}
		if err != nil {
			return nil, nil, err
		}
		s.Apply(entry)
	}
	if s.Exists() && s.Metadata.SchemaString == "" {
		return nil, nil, errors.New("the log has no metaData action")
	}
	return s, from, nil
}

// VersionAt returns the newest version committed by a time, or -1 if the table
// did not exist then.
func (l *Log) VersionAt(ctx context.Context, moment time.Time) (int64, error) {
	var failure error
	first, _ := slices.BinarySearch(l.Entries, l.Earliest())
	versions := l.Entries[first:]
	later, _ := slices.BinarySearchFunc(versions, moment, func(version int64, moment time.Time) int {
		var committed time.Time
		entry, err := ReadEntry(ctx, l.store, version)
		if err == nil {
			committed, err = entry.Time(ctx, l.store)
		}
		failure = cmp.Or(failure, err)
		if committed.After(moment) {
			return 1
		}
		return -1
	})
	switch {
	case later > 0:
		return versions[later-1], failure
	case len(versions) > 0 && versions[0] == 0:
		return -1, failure
	}
	return 0, cmp.Or(failure, fmt.Errorf("the log no longer reaches back to %s", moment.Format(time.RFC3339)))
}
