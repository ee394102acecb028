package deltatable

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/otel-lakehouse/lakehouse/internal/foundation/chance"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table/delta"
)

// retired holds the positions of one kind that have been moved out of a table's log: see retire.go.
//
// They lie in files that never change, and are named by their id, which is the delta.Sum of their content. A txn has
// the id of the newest. If several have a writer's position, the newest counts. Numbers are little-endian:
//
//	u8         the format's version, 1
//	u32        how many earlier files there are
//	i64 ...    their ids, oldest first
//	then, for each writer:
//	16 bytes   the start of the SHA-256 of its name
//	i64        its position
type retired struct {
	txn string // the name of the txn that has the newest id

	loaded    []int64 // the files that are in positions, oldest first
	positions map[writerHash]int64
}

const (
	retiredFolder  = "_lakehouse_positions/"
	retiredVersion = 1
	retiredAtOnce  = 32
)

type writerHash [16]byte

func hashOfWriter(name string) writerHash {
	sum := sha256.Sum256([]byte(name))
	return writerHash(sum[:])
}

func retiredKey(id int64) string { return fmt.Sprintf("%s%016x", retiredFolder, id) }

// retiredFile is one of those files, as it is in memory.
type retiredFile struct {
	earlier []int64
	records []byte
}

const retiredRecordSize = len(writerHash{}) + 8

func encodeRetired(earlier []int64, txns []delta.Txn) []byte {
	data := binary.LittleEndian.AppendUint32([]byte{retiredVersion}, uint32(len(earlier)))
	for _, id := range earlier {
		data = binary.LittleEndian.AppendUint64(data, uint64(id))
	}
	for _, txn := range txns {
		hash := hashOfWriter(txn.AppID)
		data = binary.LittleEndian.AppendUint64(append(data, hash[:]...), uint64(txn.Version))
	}
	return data
}

// readRetired fails if the file is missing. To go on without it would store rows a second time.
func readRetired(ctx context.Context, s store.Store, id int64) (file retiredFile, _ error) {
	const header = 5
	data, err := store.Get(ctx, s, retiredKey(id))
	switch {
	case err != nil: // It is not wrapped, so that a missing file is not taken for a missing table.
		return file, fmt.Errorf("reading the positions in %s, which the log names: %s", retiredKey(id), err.Error())
	case delta.Sum(data) != id || len(data) < header:
		return file, fmt.Errorf("%s is damaged; put back a good copy", s.URL(retiredKey(id)))
	case data[0] != retiredVersion:
		return file, fmt.Errorf("%s has version %d; upgrade Lakehouse", s.URL(retiredKey(id)), data[0])
	}
	file.records = data[header:]
	for count := binary.LittleEndian.Uint32(data[1:]); count > 0 && len(file.records) >= 8; count-- {
		file.earlier = append(file.earlier, int64(binary.LittleEndian.Uint64(file.records)))
		file.records = file.records[8:]
	}
	return file, nil
}

// position returns a writer's retired position as of the log's snapshot, or 0.
func (r *retired) position(ctx context.Context, log *delta.Table, writer string) (int64, error) {
	newest := log.Txns[r.txn].Version
	if newest == 0 {
		return 0, nil
	}
	if len(r.loaded) == 0 || r.loaded[len(r.loaded)-1] != newest {
		if err := r.load(ctx, log.Store, newest); err != nil {
			return 0, err
		}
	}
	return r.positions[hashOfWriter(writer)], nil
}

// idsUpTo returns the ids of a file and of all before it. Zero stands for no file.
func idsUpTo(ctx context.Context, s store.Store, newest int64) ([]int64, error) {
	if newest == 0 {
		return nil, nil
	}
	file, err := readRetired(ctx, s, newest)
	return append(file.earlier, newest), err
}

// load reads the files up to one, but for those that it has.
func (r *retired) load(ctx context.Context, s store.Store, newest int64) error {
	ids, err := idsUpTo(ctx, s, newest)
	if err != nil {
		return err
	}
	if r.positions == nil || len(r.loaded) > len(ids) || !slices.Equal(r.loaded, ids[:len(r.loaded)]) {
		r.loaded, r.positions = nil, map[writerHash]int64{} // The table may have been made anew.
	}
	for some := range slices.Chunk(ids[len(r.loaded):], retiredAtOnce) {
		files := make([]retiredFile, len(some))
		var reads errgroup.Group
		for i, id := range some {
			reads.Go(func() (err error) {
				chance.Yield(ctx, "read "+s.URL(retiredKey(id)))
				files[i], err = readRetired(ctx, s, id)
				return err
			})
		}
		if err := reads.Wait(); err != nil {
			return err
		}
		for _, file := range files {
			for rest := file.records; len(rest) >= retiredRecordSize; rest = rest[retiredRecordSize:] {
				r.positions[writerHash(rest)] = int64(binary.LittleEndian.Uint64(rest[len(writerHash{}):]))
			}
		}
		r.loaded = append(r.loaded, some...)
	}
	return nil
}
