package delta

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
)

// Log is a listing of a table's log, or of some consecutive versions of it.
type Log struct {
	// Entries are the versions that have a log entry, in order.
	Entries []int64

	store       store.Store
	from        int64 // earlier versions were not listed
	modified    map[int64]time.Time
	sealSized   []int64      // the entries that may be seals
	checkpoints []checkpoint // the complete ones, in order
	keys        []string     // of every file that clean-up may delete, in order
	unreadable  error        // why the last rebuild passed over a checkpoint
}

type checkpoint struct {
	version int64
	parts   []store.Object
}

// checkpointSuffix matches classic, multi-part and V2 checkpoints. Its group is the number of parts.
var checkpointSuffix = regexp.MustCompile(
	`^checkpoint\.(?:parquet|\d{10}\.(\d{10})\.parquet|[0-9a-fA-F-]{36}\.(?:json|parquet))$`)

// versionsPrefix begins the key of every version's files, and of nothing else in the log's folder.
const versionsPrefix = LogFolder + "0"

// A block is the versions whose keys differ only in the last three digits. Its keys share a prefix.
const blockSize, blockDigits = 1000, 3

// listWhole is the last resort: a month of one busy collector takes 87 requests.
func listWhole(ctx context.Context, s store.Store) (*Log, error) {
	objects, err := s.List(ctx, LogFolder, false)
	return newLog(s, 0, objects), err
}

// ListNewest lists a log from its last checkpoint on.
func ListNewest(ctx context.Context, s store.Store) (*Log, error) {
	t := NewTable(s)
	if err := t.readMarker(ctx); err != nil {
		return nil, err
	}
	return t.listNewest(ctx)
}

// listNewest takes _last_checkpoint only as a place to begin. It still lists all that follows, since only a
// listing shows a gap, into which a writer must never commit. The marker, which must have been read,
// stands in for a hint that is missing, broken or far behind.
func (t *Table) listNewest(ctx context.Context) (*Log, error) {
	marked := t.stored.Version - 2*markEvery
	return listFromFirstOf(ctx, t.Store, max(t.hint(ctx), marked), marked)
}

// ListSince lists what is needed to read and to rebuild every version from one on.
func ListSince(ctx context.Context, s store.Store, version int64) (*Log, error) {
	log, err := listFromFirstOf(ctx, s, version)
	for err == nil && log.goesOnEarlier() && (len(log.checkpoints) == 0 || log.checkpoints[0].version > version) {
		err = log.listEarlier(ctx)
	}
	if err != nil {
		return nil, err
	}
	return log, log.dropSeals(ctx)
}

// listOldEnd lists a log from its beginning, in ever longer parts, until a part is enough.
func listOldEnd(ctx context.Context, s store.Store, enough func(part *Log) bool) (*Log, error) {
	for limit := blockSize; ; limit *= 2 {
		objects, err := s.ListRange(ctx, store.Range{Prefix: versionsPrefix, Limit: limit})
		if errors.Is(err, store.ErrNoRange) {
			return listWhole(ctx, s)
		}
		part := newLog(s, 0, objects)
		if err != nil || len(objects) < limit || enough(part) {
			return part, err
		}
	}
}

// listFromFirstOf lists the log from the first of some versions that has an entry, or else all of it.
// Clean-up goes oldest first, so it has taken nothing that follows such an entry.
func listFromFirstOf(ctx context.Context, s store.Store, versions ...int64) (*Log, error) {
	for _, version := range slices.Compact(versions) {
		if version <= 0 {
			continue
		}
		objects, err := listFrom(ctx, s, version)
		if errors.Is(err, store.ErrNoRange) {
			break
		}
		if err != nil {
			return nil, err
		}
		log := newLog(s, version, objects)
		if log.goesOnEarlier() {
			return log, nil
		}
	}
	return listWhole(ctx, s)
}

// listFrom lists the files of a version and of all later ones, and perhaps of a few earlier ones.
// In a store that can list only by prefix, it takes an empty block for the end of the log.
func listFrom(ctx context.Context, s store.Store, version int64) ([]store.Object, error) {
	after := strings.TrimPrefix(keyPrefix(version), versionsPrefix)
	objects, err := s.ListRange(ctx, store.Range{Prefix: versionsPrefix, After: after})
	if !errors.Is(err, store.ErrNoRange) {
		return objects, err
	}
	for ; ; version += blockSize {
		block, err := listBlock(ctx, s, version)
		if err != nil || len(block) == 0 {
			return objects, err
		}
		objects = append(objects, block...)
	}
}

func listBlock(ctx context.Context, s store.Store, version int64) ([]store.Object, error) {
	prefix := keyPrefix(version)
	return s.ListRange(ctx, store.Range{Prefix: prefix[:len(prefix)-blockDigits]})
}

// goesOnEarlier reports whether the log may have entries just before the listed ones. That is so if the listing
// began after version 0, and found an entry for the version at which it began.
func (l *Log) goesOnEarlier() bool { return l.from > 0 && len(l.Entries) > 0 && l.Entries[0] == l.from }

// listEarlier extends the listing back by a block, or to the log's beginning if the store cannot list a block.
func (l *Log) listEarlier(ctx context.Context) error {
	from := (l.from - 1) / blockSize * blockSize
	objects, err := listBlock(ctx, l.store, from)
	if errors.Is(err, store.ErrNoRange) {
		from = 0
		objects, err = l.store.List(ctx, LogFolder, false)
	}
	if err != nil {
		return err
	}
	isKnown := func(object store.Object) bool { return object.Key >= keyPrefix(l.from) }
	earlier := newLog(l.store, from, slices.DeleteFunc(objects, isKnown))
	l.from = from
	l.Entries = append(earlier.Entries, l.Entries...)
	l.sealSized = append(earlier.sealSized, l.sealSized...)
	l.checkpoints = append(earlier.checkpoints, l.checkpoints...)
	l.keys = append(earlier.keys, l.keys...)
	maps.Copy(l.modified, earlier.modified)
	return nil
}

// newLog sorts out the objects of a listing. It leaves out those before a version.
func newLog(s store.Store, from int64, objects []store.Object) *Log {
	log := &Log{store: s, from: from, modified: map[int64]time.Time{}}
	type set struct{ version, parts int64 }
	multipart := map[set][]store.Object{}
	for _, object := range objects {
		digits, suffix, _ := strings.Cut(strings.TrimPrefix(object.Key, LogFolder), ".")
		number, err := strconv.ParseUint(digits, 10, 62)
		if err != nil || len(digits) != 20 || int64(number) < from {
			continue
		}
		version := int64(number)
		log.keys = append(log.keys, object.Key)
		match := checkpointSuffix.FindStringSubmatch(suffix)
		switch {
		case suffix == "json":
			log.Entries = append(log.Entries, version)
			log.modified[version] = object.Modified
			if object.Size == int64(len(seal)) {
				log.sealSized = append(log.sealSized, version)
			}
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
	return log
}
