package delta

import (
	"context"
	"errors"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/otel-lakehouse/lakehouse/internal/foundation/chance"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
)

// An entry must never go while the one before it can still be read. Whoever had read that one would take the gap for
// the end of the log, and a writer would commit into it. So a log is deleted oldest first, one file at a time.
//
// A purge cuts a long log into lanes, and deletes those side by side. First it overwrites the last entry of each
// lane with a seal. Whenever the purge stops, the entry before any gap is then a seal, which nobody can take for
// the end of the log: it is not JSON, so every release and every engine refuses to read it.
// Other packages never meet a seal. FindEntry and ListSince take it for a deleted entry, and ReadAfter for a gap.
//
// The ordinary clean-up has one lane, since engines that travel in time go by the times of the log's files.
const seal = "Lakehouse seal, version 1: a purge is deleting this part of the log.\n"

var errSealed = errors.New("a purge is deleting this part of the log; if it has stopped, run it again")

const mostLanes = 64

// isGone reports whether an entry could not be read because it has been deleted, or is about to be.
func isGone(err error) bool { return errors.Is(err, store.ErrNotFound) || errors.Is(err, errSealed) }

// dropSeals takes the sealed versions out of Entries. It reads only those that have a seal's size.
func (l *Log) dropSeals(ctx context.Context) error {
	for _, version := range l.sealSized {
		entry, err := FindEntry(ctx, l.store, version)
		if err != nil {
			return err
		}
		if entry == nil {
			l.Entries = slices.DeleteFunc(l.Entries, func(v int64) bool { return v == version })
		}
	}
	return nil
}

// lanesOf cuts the keys before a version into lanes. All but the last end in an entry. Each is longer than the
// checkpoint interval, so a writer that is behind a seal is so far behind that it reloads in any case.
func (t *Table) lanesOf(l *Log, keys []string, before int64) (lanes [][]string) {
	length := max(t.checkpointInterval()+1, int64(len(keys)/mostLanes))
	isEnd := map[string]bool{}
	for i, version := range l.Entries {
		if int64(i+1)%length == 0 && version+length < before {
			isEnd[EntryKey(version)] = true
		}
	}
	var first int
	for i, key := range keys {
		if isEnd[key] {
			lanes, first = append(lanes, keys[first:i+1]), i+1
		}
	}
	return append(lanes, keys[first:])
}

// deleteLanes seals each lane but the last, and then deletes the keys of each in order.
func deleteLanes(ctx context.Context, s store.Store, lanes [][]string, progress func(done int)) (deleted int, _ error) {
	var seals, deletes errgroup.Group
	for _, lane := range lanes[:len(lanes)-1] {
		seals.Go(func() error {
			last := lane[len(lane)-1]
			chance.Yield(ctx, "seal "+s.URL(last))
			return s.Put(ctx, last, store.Bytes([]byte(seal)))
		})
	}
	if err := seals.Wait(); err != nil {
		return 0, err
	}
	var counting sync.Mutex
	for _, lane := range lanes {
		deletes.Go(func() error {
			for _, key := range lane {
				chance.Yield(ctx, "delete "+s.URL(key))
				if err := errors.Join(s.Delete(ctx, key), ctx.Err()); err != nil {
					return err
				}
				counting.Lock()
				deleted++
				progress(deleted)
				counting.Unlock()
			}
			return nil
		})
	}
	err := deletes.Wait()
	return deleted, err
}
