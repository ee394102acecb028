package upkeep

import (
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/otel-lakehouse/lakehouse/internal/foundation/chance"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table"
)

// claims tells which of a table's files some collector is merging. It is for one goroutine.
//
// A claim is a lease that names files. Its key is a number: one more than the highest that its holder has listed.
// So of two collectors that have seen the same claims only one makes the next, and the other looks again.
// A claim is deleted after its commit. Like any lease, it only saves work.
type claims struct {
	store  store.Store
	folder string

	seen map[string]*lease // by key, as of the last look
	next uint64
}

// claimTerm is short, since the files of a dead collector's claim wait that long.
const claimTerm = 3 * time.Minute

// fileHash stands for a data file in a claim.
type fileHash uint64

func hashOf(f table.File) fileHash {
	hash := fnv.New64a()
	_, _ = hash.Write([]byte(f.Key))
	return fileHash(hash.Sum64())
}

// look returns the files that are claimed, and deletes the claims that have ended. Read the table only after it:
// a claim that has gone is then either committed in that snapshot, or given up.
func (c *claims) look(ctx context.Context) (claimed map[fileHash]bool, _ error) {
	objects, err := c.store.List(ctx, c.folder, false)
	if err != nil {
		return nil, err
	}
	seen := map[string]*lease{}
	var reads errgroup.Group
	c.next = 0
	for _, object := range objects {
		number, err := strconv.ParseUint(strings.TrimPrefix(object.Key, c.folder), 10, 63)
		if err != nil {
			continue
		}
		claim := c.seen[object.Key]
		if claim == nil {
			claim = &lease{store: c.store, key: object.Key}
		}
		seen[object.Key], c.next = claim, max(c.next, number+1)
		reads.Go(func() error { return claim.watch(ctx) })
	}
	c.seen = seen
	err = reads.Wait()
	claimed = map[fileHash]bool{}
	for _, claim := range seen {
		for _, hash := range claim.other.Files {
			claimed[hash] = true
		}
	}
	return claimed, err
}

// watch reads another's claim. One that has gone, or has ended, is left with no files.
func (l *lease) watch(ctx context.Context) error {
	chance.Yield(ctx, "watch "+l.key)
	stored, err := l.read(ctx)
	if err == nil && !l.hasEnded(stored) {
		return nil
	}
	l.other = leaseRecord{}
	if err == nil {
		return l.store.Delete(ctx, l.key)
	}
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	return err
}

// take claims files that were free at the last look. It returns nil if another claim has been made since.
func (c *claims) take(ctx context.Context, files []table.File) (*lease, error) {
	// The holder is new for each claim, since a number is used again once all later claims have gone.
	claim := newLease(c.store, fmt.Sprint(c.folder, c.next), chance.UUID(ctx).String(), claimTerm, jobSettings{})
	for _, f := range files {
		claim.own.Files = append(claim.own.Files, hashOf(f))
	}
	held, err := claim.write(ctx, c.store.Create)
	if !held {
		return nil, err
	}
	return claim, nil
}
