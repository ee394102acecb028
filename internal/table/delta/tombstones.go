package delta

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/datafile"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
)

// tombstones holds the remove actions that a table still remembers.
//
// Each commit's file is soon merged away, so a table has a tombstone for each commit of the last ten days, and far
// more of them than live files. Only checkpoints and vacuums read them. So all but the latest are kept as Parquet,
// in which they take less than a tenth of the memory.
type tombstones struct {
	latest map[fileID]*Remove
	packs  []pack // oldest first
}

// packSize is how many tombstones go into a pack.
const packSize = 1024

// pack is some tombstones as a Parquet file. Its bytes never change.
type pack struct {
	parquet []byte
	fault   error // why they could not be written

	// These are in Unix milliseconds.
	lastDeletion  int64
	expiredBefore int64
}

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
		t.packs = append(t.packs, newPack(t.sortedLatest()))
		clear(t.latest)
	}
}

// sortedLatest has one order, so that the same log always gives the same checkpoint.
func (t *tombstones) sortedLatest() []*Remove {
	return slices.SortedFunc(maps.Values(t.latest), func(a, b *Remove) int {
		return cmp.Or(cmp.Compare(a.deletedAt(), b.deletedAt()), cmp.Compare(a.Path, b.Path))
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

// EachTombstone visits the files that were removed lately, once each.
func (s *Snapshot) EachTombstone(ctx context.Context, visit func(*Remove)) error {
	// A tombstone stays where it is when its file is restored. If the file is removed again, the newer one counts.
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

func newPack(removes []*Remove) pack {
	p := pack{lastDeletion: math.MinInt64, expiredBefore: math.MinInt64}
	var rows vector.Structs[Remove]
	for _, r := range removes {
		rows.Add(r)
		p.lastDeletion = max(p.lastDeletion, r.deletedAt())
	}
	var file bytes.Buffer
	w, err := datafile.NewWriter(&file, vector.SchemaOf[Remove](), datafile.Options{})
	if err == nil {
		err = errors.Join(w.Write(rows.Take(), nil), w.Close(nil))
	}
	p.parquet, p.fault = bytes.Clone(file.Bytes()), err // The copy has no spare capacity.
	return p
}

func (p pack) each(ctx context.Context, visit func(*Remove)) error {
	if p.fault != nil {
		return p.fault
	}
	file, err := datafile.Open(bytes.NewReader(p.parquet))
	if err != nil {
		return err
	}
	return file.Scan(ctx, vector.SchemaOf[Remove](), func(batch arrow.RecordBatch, _ int64) error {
		for i := range int(batch.NumRows()) {
			var r Remove
			vector.ReadStruct(batch, i, &r)
			if r.deletedAt() >= p.expiredBefore {
				visit(&r)
			}
		}
		return nil
	})
}
