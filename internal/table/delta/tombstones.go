package delta

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
)

// tombstones holds the remove actions that a table still remembers.
//
// Each commit's file is soon merged away, so a table has a tombstone for each commit of the last ten days, and far
// more of them than live files. They are seldom read: mostly by checkpoints and vacuums. So all but the latest are
// kept as Parquet, in which they take less than a tenth of the memory.
//
// A pack cannot be changed. So a tombstone stays when its file is restored or removed again, and reading skips it.
// If the later tombstone expires first, the earlier one shows again. That only makes a vacuum wait longer.
type tombstones struct {
	latest map[fileID]*Remove
	packs  []pack // oldest first
}

// packSize is how many of the latest tombstones are packed at a time.
const packSize = 1024

func newTombstones() tombstones { return tombstones{latest: map[fileID]*Remove{}} }

func (t tombstones) clone() tombstones {
	return tombstones{latest: maps.Clone(t.latest), packs: slices.Clone(t.packs)}
}

func (r *Remove) id() fileID { return idOf(r.Path, r.DeletionVector) }

// deletedAt is in Unix milliseconds. A tombstone without a time never expires.
func (r *Remove) deletedAt() int64 {
	if r.DeletionTimestamp == nil {
		return math.MaxInt64
	}
	return *r.DeletionTimestamp
}

func (t *tombstones) add(r *Remove) {
	t.latest[r.id()] = r
	if len(t.latest) == packSize {
		t.addPack(packUp(t.sortedLatest()))
		clear(t.latest)
	}
}

func (t *tombstones) addPack(p pack) {
	if p.count > 0 {
		t.packs = append(t.packs, p)
	}
}

// sortedLatest does not depend on a map's order, so that a seeded simulation writes the same bytes each time.
func (t *tombstones) sortedLatest() []*Remove {
	return slices.SortedFunc(maps.Values(t.latest), func(a, b *Remove) int {
		return cmp.Or(
			cmp.Compare(a.deletedAt(), b.deletedAt()),
			cmp.Compare(a.Path, b.Path),
			cmp.Compare(a.DeletionVector.ID(), b.DeletionVector.ID()),
		)
	})
}

// forgetBefore drops the tombstones from before a time, in Unix milliseconds.
func (t *tombstones) forgetBefore(oldest int64) {
	maps.DeleteFunc(t.latest, func(_ fileID, r *Remove) bool { return r.deletedAt() < oldest })
	t.packs = slices.DeleteFunc(t.packs, func(p pack) bool { return p.lastDeletion < oldest })
	for i := range t.packs {
		t.packs[i].expiredBefore = max(t.packs[i].expiredBefore, oldest)
	}
}

// EachTombstone visits the latest removal of each path and deletion vector that is not live, in no particular order.
func (s *Snapshot) EachTombstone(ctx context.Context, visit func(*Remove)) error {
	visited := map[fileID]bool{}
	visitIfCurrent := func(r *Remove) {
		id := r.id()
		if s.files[id] == nil && !visited[id] {
			visited[id] = true
			visit(r)
		}
	}
	for _, r := range s.tombstones.sortedLatest() {
		visitIfCurrent(r)
	}
	for _, p := range slices.Backward(s.tombstones.packs) {
		if err := p.each(ctx, visitIfCurrent); err != nil {
			return fmt.Errorf("unpacking the table's removed files: %w", err)
		}
	}
	return nil
}
