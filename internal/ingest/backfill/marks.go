package backfill

import (
	"bytes"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/otel-lakehouse/lakehouse/internal/foundation/chance"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table"
)

// hash stands for a message and all before it in its file.
type hash [16]byte

// A table keeps positions under these names: for a message that begins a run, and for one that ends it.
func (h hash) asFirst() string { return "lakehouse-import-run-" + hex.EncodeToString(h[:]) }
func (h hash) asLast() string  { return "lakehouse-import-" + hex.EncodeToString(h[:]) }

// run is the messages of one file that one commit adds to a table.
type run struct {
	file                    int
	first, last             hash
	firstNumber, lastNumber int64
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
type marks struct {
	sink  table.Sink
	lists store.Store

	listed int64 // the commit whose list was read last
	list   map[hash]bool
}

func listKey(id int64) string { return fmt.Sprintf("%016x", id) }

// has reports whether the table has a message. Ask about a file's messages in order: a run's first
// message leads to the list that has the others.
func (m *marks) has(ctx context.Context, h hash) (bool, error) {
	id, err := m.sink.Position(ctx, h.asFirst())
	if err != nil {
		return false, err
	}
	if id != 0 && id != m.listed {
		if err := m.readList(ctx, id); err != nil {
			return false, err
		}
	}
	if id != 0 || m.list[h] {
		return true, nil
	}
	number, err := m.sink.Position(ctx, h.asLast())
	return number != 0, err
}

func (m *marks) readList(ctx context.Context, id int64) error {
	data, err := store.Get(ctx, m.lists, listKey(id))
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return err
	}
	m.listed, m.list = id, map[hash]bool{}
	for ; len(data) >= len(hash{}); data = data[len(hash{}):] {
		m.list[hash(data)] = true
	}
	return nil
}

// prepare lists a commit's messages, and returns the step that marks them.
func (m *marks) prepare(ctx context.Context, runs []run, messages map[hash]bool) (table.Step, error) {
	id := 1 + chance.Below(ctx, int64(1<<62))
	step := table.Step{Writer: runs[0].first.asFirst(), To: id, Also: map[string]int64{}}
	for _, r := range runs {
		step.Also[r.last.asLast()] = r.lastNumber
		step.Also[r.first.asFirst()] = id
	}
	step.Unused = slices.Collect(maps.Keys(step.Also))
	var list []byte
	byBytes := func(a, b hash) int { return bytes.Compare(a[:], b[:]) }
	for _, h := range slices.SortedFunc(maps.Keys(messages), byBytes) {
		list = append(list, h[:]...)
	}
	return step, table.RetryAFewTimes(ctx, func() error { return m.lists.Put(ctx, listKey(id), store.Bytes(list)) })
}
