package digests

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
)

// A file of offsets has those of all the runs before a version, so only the newest file is needed.
// Its content is a byte with runVersion, and the offsets. Its key in the folder is
//
//	version, in 20 digits - table's id
const offsetsFolder = Folder + "offsets/"

func offsetsKey(tableID string, before int64) string {
	return fmt.Sprintf("%s%020d-%s", offsetsFolder, before, tableID)
}

// savedOffsets are the keys of a table's files of offsets, oldest first, and what the last one has.
type savedOffsets struct {
	offsets
	keys   []string
	damage error
}

func readOffsets(ctx context.Context, s store.Store, tableID string) (savedOffsets, error) {
	saved := savedOffsets{offsets: offsets{}}
	objects, err := s.List(ctx, offsetsFolder, false)
	for _, object := range objects {
		if strings.HasSuffix(object.Key, "-"+tableID) {
			saved.keys = append(saved.keys, object.Key)
		}
	}
	if err != nil || len(saved.keys) == 0 {
		return saved, err
	}
	slices.Sort(saved.keys)
	data, err := store.Get(ctx, s, saved.keys[len(saved.keys)-1])
	if saved.damage = errRun; len(data) > 0 && data[0] == runVersion {
		saved.damage = saved.decode(data[1:])
	}
	return saved, err
}

// writeOffsets adds the offsets of some runs to the saved ones. They must be all the unsaved runs before a version.
func writeOffsets(ctx context.Context, s store.Store, tableID string, runs []run, before int64) error {
	added := offsets{}
	added.addRuns(runs...)
	if len(added) == 0 {
		return nil
	}
	saved, err := readOffsets(ctx, s, tableID)
	key, newest := offsetsKey(tableID, before), len(saved.keys)-1
	if err != nil || newest >= 0 && saved.keys[newest] >= key {
		return err
	}
	saved.merge(added)
	saved.forgetBefore(added.firstSlot() - keptSlots)
	if err := s.Put(ctx, key, store.Bytes(append([]byte{runVersion}, saved.encode()...))); err != nil {
		return err
	}
	for _, old := range saved.keys[:max(newest, 0)] { // The last one stays, for a writer that is listing them now.
		_ = s.Delete(ctx, old) // The next save tries again.
	}
	return nil
}

func (o offsets) addRuns(runs ...run) {
	for _, r := range runs {
		_ = o.decode(r.offsets) // What is damaged only keeps a search to its window.
	}
}

// loadOffsets reads the table's offsets, unless the index has kept them up since it last did.
func (x *Index) loadOffsets(ctx context.Context) error {
	if x.offsets != nil {
		return nil
	}
	saved, err := readOffsets(ctx, x.log.Store, x.log.Metadata.ID)
	if err != nil {
		return err
	}
	x.noteUnreadable(offsetsFolder, saved.damage)
	x.offsets = saved.offsets
	x.offsets.addRuns(x.unsaved()...)
	return nil
}
