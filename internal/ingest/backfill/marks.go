package backfill

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/otel-lakehouse/lakehouse/internal/foundation/chance"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/delta"
)

// hash stands for a message and all before it in its file.
type hash [16]byte

// A table keeps positions under these names: for a message that begins a run, and for one that ends it.
func (h hash) asFirst() string { return delta.ImportApp + "run-" + hex.EncodeToString(h[:]) }
func (h hash) asLast() string  { return delta.ImportApp + hex.EncodeToString(h[:]) }

// run is the messages of one file that one commit adds to a table.
type run struct {
	file                    int
	first, last             hash
	firstNumber, lastNumber int64
	of                      int64 // the run of their stretches
	messages                []hash
	rows                    int64
}

// marks is a table's memory of the messages that it has.
//
// A commit has a random id. It marks the first message of each of its runs with that id, and goes
// ahead only if none of those has a mark. An import starts a run right after what the table has, so
// two that would store the same message start with the same one, and only one of them commits.
//
// The other messages would swell the log. Their hashes are listed, one after another, in an object
// that is named after the id and written before the commit. A Delta table also marks each run's last
// message with its number in the file, so a whole file is recognised even without that object.
//
// In version 3, the list of a commit that left records out ends with its cut-off, as a little-endian i64.
type marks struct {
	sink  table.Sink
	lists store.Store

	read map[int64]list // the list that was read last, by the commit that left its messages out
}

// list is what one commit has stored.
type list struct {
	id       int64
	messages map[hash]bool
	cutoff   cutoff
}

func listKey(id int64) string { return fmt.Sprintf("%016x", id) }

// find reports whether a commit has marked a message, and what that left of it. Ask about
// a file's messages in order: a run's first message leads to the list that has the others.
func (m *marks) find(ctx context.Context, h hash, leftBy int64) (_ remainder, isMarked bool, _ error) {
	id, err := m.sink.Position(ctx, h.asFirst())
	if err == nil && id != 0 && id != m.read[leftBy].id {
		m.read[leftBy], err = m.readList(ctx, id)
	}
	if err != nil {
		return remainder{}, false, err
	}
	if l := m.read[leftBy]; id != 0 || l.messages[h] {
		return remainder{l.cutoff, l.id}, true, nil
	}
	number, err := m.sink.Position(ctx, h.asLast())
	return remainder{before: whole}, number != 0, err
}

// beginFile bounds the lists in memory. It keeps a few, since files that follow each other share them.
func (m *marks) beginFile() {
	if m.read == nil || len(m.read) > 8 {
		m.read = map[int64]list{}
	}
}

func (m *marks) readList(ctx context.Context, id int64) (list, error) {
	data, err := store.Get(ctx, m.lists, listKey(id))
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return list{}, err
	}
	l := list{id, map[hash]bool{}, whole}
	for ; len(data) >= len(hash{}); data = data[len(hash{}):] {
		l.messages[hash(data)] = true
	}
	if len(data) == 8 {
		l.cutoff = cutoff(binary.LittleEndian.Uint64(data))
	}
	return l, nil
}

// prepare lists a commit's messages, and returns the step that marks them.
func (m *marks) prepare(ctx context.Context, runs []run, from cutoff) (table.Step, error) {
	id := 1 + chance.Below(ctx, int64(1<<62))
	step := table.Step{Writer: runs[0].first.asFirst(), To: id, Also: map[string]int64{}}
	var messages []hash
	for _, r := range runs {
		step.Also[r.last.asLast()] = r.lastNumber
		step.Also[r.first.asFirst()] = id
		messages = append(messages, r.messages...)
	}
	step.Unused = slices.Collect(maps.Keys(step.Also))
	slices.SortFunc(messages, func(a, b hash) int { return bytes.Compare(a[:], b[:]) })
	var data []byte
	for _, h := range messages {
		data = append(data, h[:]...)
	}
	if from != whole {
		data = binary.LittleEndian.AppendUint64(data, uint64(from))
	}
	return step, table.RetryAFewTimes(ctx, func() error { return m.lists.Put(ctx, listKey(id), store.Bytes(data)) })
}
