package upkeep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/otel-lakehouse/lakehouse/internal/foundation/chance"
	"github.com/otel-lakehouse/lakehouse/internal/table"
)

// The holder of a table's lease merges alone for as long as it finds little to do. Once it finds a backlog, it marks
// the lease as shared. The other collectors read the lease in any case, and then all take shares of the work, each
// under a claim, and on several cores. Whoever takes a share plans with the files that no claim names.
// So the work divides at any merge, and even one partition's day is spread over the whole fleet.

const (
	// usualShare takes a core about 20 seconds to sort, beside which a claim's requests cost nothing.
	usualShare = 128 << 20
	// A holder merges so many shares in a pass without asking for help.
	sharesAlone = 2
	// claimAttempts ends the pass of a keeper that keeps losing the race for a claim. The winners do the work.
	claimAttempts = 10
	// ReleaseLimit is how long a stop waits to give up a lease. One that is left ends by itself.
	ReleaseLimit = 2 * time.Second
)

// shares groups merges, in order, so that each group but the last is worth a claim and a commit.
func (s Settings) shares(merges []merge) (shares [][]merge) {
	var size int64
	var inputs int
	for _, m := range merges {
		if len(shares) == 0 || size >= cmp.Or(s.Share, usualShare) || inputs >= maxInputs {
			shares, size, inputs = append(shares, nil), 0, 0
		}
		shares[len(shares)-1] = append(shares[len(shares)-1], m)
		size, inputs = size+table.SizeOf(m.inputs), inputs+len(m.inputs)
	}
	return shares
}

// compact is the part of the holder of a lease. It shares the work until the table has not been busy for a term.
func (k *Keeper) compact(ctx context.Context, t table.Versioned, held *lease, done *Totals) error {
	if time.Since(k.busy) >= k.term {
		from, err := t.Snapshot(ctx, table.View{ForChange: true})
		if err != nil {
			return unlessEmpty(err)
		}
		if len(k.settings.shares(k.settings.Policy.plan(from, time.Now()))) <= sharesAlone {
			held.share(false)
			merged, err := compactFrom(ctx, t, from, k.settings.Policy, nil)
			done.Merged = merged.Removed
			return err
		}
		k.busy = time.Now()
	}
	held.share(true)
	return k.takeShares(ctx, t, done)
}

// isAskedToHelp reports whether another keeper, which compacts just as this one would, shares its merges.
func (k *Keeper) isAskedToHelp() bool {
	asks := func(l *lease) bool { return l.other.Shared && l.other.Jobs.Compaction == k.jobs.Compaction }
	return asks(k.lease) || asks(k.ownLease)
}

// sharing is one pass of a keeper over a table whose merges are shared.
type sharing struct {
	*Keeper
	table    table.Versioned
	finished chan shareOutcome
	running  int
	// passedOver has the files of the shares that this pass has taken, so that one which fails is not taken again.
	passedOver map[fileHash]bool
	faults     []error
	claimFault error
}

type shareOutcome struct {
	landed []table.Staged
	err    error
}

// takeShares merges until no share is free. It takes none after an interval, so that the other jobs get their turn.
func (k *Keeper) takeShares(ctx context.Context, t table.Versioned, done *Totals) error {
	s := sharing{Keeper: k, table: t, finished: make(chan shareOutcome), passedOver: map[fileHash]bool{}}
	for began := time.Now(); ; {
		for s.hasRoom() && !done.Behind && ctx.Err() == nil {
			started, err := s.startNext(ctx)
			if err != nil {
				s.faults = append(s.faults, err)
			}
			if !started {
				break
			}
			done.Behind = time.Since(began) >= k.settings.Interval
		}
		if s.running == 0 {
			if s.claimFault != nil {
				s.faults = append(s.faults, fmt.Errorf("its claims of merges: %w", s.claimFault))
			}
			return errors.Join(s.faults...)
		}
		outcome := <-s.finished
		chance.Yield(ctx, "share of "+k.claims.folder)
		s.running--
		for _, m := range outcome.landed {
			done.Merged += len(m.Inputs)
		}
		if outcome.err != nil {
			s.faults = append(s.faults, outcome.err)
		}
	}
}

func (s *sharing) hasRoom() bool {
	return s.running < max(s.settings.Cores, 1) && len(s.faults) < maxFailedMerges
}

// startNext claims a share, and starts a goroutine for it. It reports false if none is free.
func (s *sharing) startNext(ctx context.Context) (started bool, _ error) {
	for range claimAttempts {
		claimed, lookErr := s.claims.look(ctx)
		from, err := s.table.Snapshot(ctx, table.View{ForChange: true})
		if err != nil {
			return false, unlessEmpty(err)
		}
		isFree := func(f table.File) bool { return !claimed[hashOf(f)] && !s.passedOver[hashOf(f)] }
		free := from.WithFiles(table.Select(from.Files, isFree))
		shares := s.settings.shares(s.settings.Policy.plan(free, time.Now()))
		if s.running == 0 && len(claimed) > 0 || len(shares) > sharesAlone {
			s.busy = time.Now()
		}
		if len(shares) == 0 {
			return false, nil
		}
		// Collectors that work without claims then mostly work on different files.
		share := shares[chance.Below(ctx, len(shares))]
		claim, err := s.claims.take(ctx, inputsOf(share))
		s.claimFault = cmp.Or(s.claimFault, lookErr, err)
		// A claim only saves work, so its failure must not stop any.
		if claim != nil || lookErr != nil || err != nil {
			s.start(ctx, from, share, claim)
			return true, nil
		}
	}
	return false, nil
}

// start merges a share on a goroutine that ends by sending to finished. The claim may be nil.
func (s *sharing) start(ctx context.Context, from *table.Snapshot, share []merge, claim *lease) {
	for _, f := range inputsOf(share) {
		s.passedOver[hashOf(f)] = true
	}
	s.running++
	fork := s.table.Fork()
	go func() {
		chance.Yield(ctx, "share "+share[0].inputs[0].Key)
		var outcome shareOutcome
		work := func() { outcome.landed, outcome.err = runMerges(ctx, fork, from, share, nil) }
		if claim == nil {
			work()
		} else {
			claim.keepDuring(ctx, work)
			giveUp(ctx, claim)
		}
		s.finished <- outcome
	}()
}

// giveUp releases a claim, even at a stop.
func giveUp(ctx context.Context, claim *lease) {
	if ctx.Err() != nil {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(context.WithoutCancel(ctx), ReleaseLimit)
		defer cancel()
	}
	_ = claim.release(ctx) // One that stays ends by itself.
}
