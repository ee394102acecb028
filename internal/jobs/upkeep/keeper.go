package upkeep

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/foundation/chance"
	"github.com/otel-lakehouse/lakehouse/internal/jobs/iceberg"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/appending"
	"github.com/otel-lakehouse/lakehouse/internal/table/delta"
	"github.com/otel-lakehouse/lakehouse/internal/table/laketable"
)

// Settings say how a Keeper looks after its table.
type Settings struct {
	// Interval is the longest pause between two passes.
	Interval    time.Duration
	Policy      Policy
	VacuumAfter time.Duration
	// Retention is zero if rows are kept for ever. Guard may be nil.
	Retention time.Duration
	Guard     Guard

	// Cores is how many merges of a backlog run at once. Zero is one.
	Cores int
	// Share is about how many bytes of a backlog a collector claims at a time. Zero is the usual size.
	Share int64
	// Vacuums, if set, has room for as many vacuums as may run at once, among all the keepers that have it.
	Vacuums chan struct{}
}

// Keeper does one table's upkeep in a collector. Of all the table's keepers, only the holder of its lease works,
// until it asks the others to share its merges: see sharing.go.
// Those with other settings than the holder's share a second lease, and do only the jobs that differ.
// A Keeper is for one goroutine.
type Keeper struct {
	table    table.Table
	mirror   *iceberg.Mirror
	settings Settings
	jobs     jobSettings
	// lease is the table's. ownLease is that of the keepers with the same settings as this one.
	lease, ownLease *lease
	term            time.Duration
	claims          claims
	busy            time.Time // when it last saw a backlog, or others at work on one
	indexed         vector.Day

	vacuuming   appending.Chore
	isVacuuming bool      // until Wait has collected the outcome
	vacuumed    time.Time // when the last vacuum began, unless it failed
	deleted     int       // by that vacuum, which writes it
}

// jobSettings has each job's settings as text, to compare with another keeper's. A job that is off has none.
type jobSettings struct {
	Retention  string `json:"retention,omitempty"`
	Compaction string `json:"compaction,omitempty"`
	Vacuum     string `json:"vacuum,omitempty"`
}

// without leaves out the jobs that another keeper does with the same settings.
func (j jobSettings) without(other jobSettings) jobSettings {
	differing := func(ours, theirs string) string {
		if ours == theirs {
			return ""
		}
		return ours
	}
	return jobSettings{
		differing(j.Retention, other.Retention), differing(j.Compaction, other.Compaction),
		differing(j.Vacuum, other.Vacuum),
	}
}

const (
	// A lease lasts for this many intervals, so that its holder renews it only at every other pass.
	termIntervals = 4
	shortestTerm  = 10 * time.Second
	// vacuumEvery spares the store a listing of every table at every pass.
	vacuumEvery = time.Hour
)

// NewKeeper returns the keeper of a table of the lake under root. It makes no request.
func NewKeeper(ctx context.Context, root store.Store, ref table.Ref, settings Settings) *Keeper {
	k := &Keeper{
		table: laketable.New(root, ref, settings.VacuumAfter), mirror: iceberg.New(root, ref), settings: settings,
	}
	k.jobs.Vacuum = settings.VacuumAfter.String()
	if _, isVersioned := k.table.(table.Versioned); isVersioned {
		k.jobs.Compaction = fmt.Sprint(settings.Policy.TargetSize, " bytes")
	}
	if settings.Retention > 0 {
		k.jobs.Retention = settings.Retention.String()
	}
	if settings.Retention > 0 && settings.Guard != nil {
		k.jobs.Retention += ", once archived"
	}
	holder, term := chance.UUID(ctx).String(), max(termIntervals*settings.Interval, shortestTerm)
	folder := fmt.Sprintf("%supkeep/%s/%s/", table.StateFolder, ref.Format, ref.Folder)
	ownKey := fmt.Sprintf("%slease-%x.json", folder, delta.Sum(fmt.Append(nil, k.jobs, term)))
	k.term, k.claims = term, claims{store: root, folder: folder + "claims/"}
	k.lease = newLease(root, folder+"lease.json", holder, term, k.jobs)
	k.ownLease = newLease(root, ownKey, holder, term, k.jobs)
	return k
}

// Totals tells what a pass did.
type Totals struct {
	Merged, Expired int // files
	// Vacuumed counts the files of a vacuum that has ended since the pass before.
	Vacuumed int
	// LeftToOthers means that the keeper held no lease, and was not asked to help.
	LeftToOthers bool
	// Behind means that the pass ran out of time with a backlog, so that the next should follow at once.
	Behind bool
}

// Pass does the jobs that fall to this keeper now, if any. A vacuum goes on in the background, until it is done or
// the context ends, and a later pass reports it. So call Wait before dropping the keeper.
func (k *Keeper) Pass(ctx context.Context) (done Totals, err error) {
	var vacuumed int
	var vacuumErr error
	if !k.vacuuming.Busy() {
		vacuumed, vacuumErr = k.Wait()
	}
	done, err = k.work(ctx)
	done.Vacuumed, err = vacuumed, errors.Join(err, vacuumErr)
	if err != nil && ctx.Err() == nil {
		// The fault may be this collector's own, such as a permission that it lacks. Let another try.
		_ = k.Release(ctx) // Failing that, the next pass tries again.
	}
	return done, err
}

func (k *Keeper) work(ctx context.Context) (done Totals, err error) {
	held, jobs, err := k.claim(ctx)
	if err != nil {
		// A lease only saves work, so its failure must not stop any.
		done, failure := k.run(ctx, k.lease, k.jobs)
		return done, errors.Join(fmt.Errorf("its upkeep lease: %w", err), failure)
	}
	if held != nil {
		held.keepDuring(ctx, func() { done, err = k.run(ctx, held, jobs) })
	}
	mergedAsHolder := held != nil && jobs.Compaction != ""
	if t, isVersioned := k.table.(table.Versioned); isVersioned && !mergedAsHolder && k.isAskedToHelp() {
		err = errors.Join(err, k.takeShares(ctx, t, &done))
	} else {
		done.LeftToOthers = held == nil
	}
	return done, err
}

// claim returns the lease that this keeper holds, or nil, and the jobs that come with it.
func (k *Keeper) claim(ctx context.Context) (*lease, jobSettings, error) {
	held, err := k.lease.hold(ctx)
	if err != nil {
		return nil, jobSettings{}, err
	}
	if held {
		return k.lease, k.jobs, k.ownLease.release(ctx)
	}
	holder := k.lease.other // It is empty while the lease is changing hands.
	left := k.jobs.without(holder.Jobs)
	if holder.Term > 2*k.lease.own.Term {
		left = k.jobs // The holder makes its passes far too seldom for this keeper.
	}
	if holder.Holder == "" || left == (jobSettings{}) {
		k.ownLease.other = leaseRecord{} // It is no longer read, so it must not go on asking for help.
		return nil, left, k.ownLease.release(ctx)
	}
	held, err = k.ownLease.hold(ctx)
	if !held {
		return nil, left, err
	}
	return k.ownLease, left, nil
}

// run does each of the jobs, even if an earlier one fails.
func (k *Keeper) run(ctx context.Context, held *lease, jobs jobSettings) (done Totals, failures error) {
	if jobs.Retention != "" {
		expired, err := Expire(ctx, k.table, k.settings.Retention, k.settings.Guard)
		done.Expired, failures = expired.Removed, err
	}
	switch t := k.table.(type) {
	case table.Versioned:
		if jobs.Compaction != "" {
			failures = errors.Join(failures, k.compact(ctx, t, held, &done))
		}
		if jobs.Vacuum != "" {
			k.startVacuum(ctx, t)
		}
	case table.Indexed:
		failures = errors.Join(failures, k.index(ctx, t, jobs))
	}
	return done, failures
}

// startVacuum starts one if it is due. It has its own goroutine, so that a slow one keeps no merge waiting.
func (k *Keeper) startVacuum(ctx context.Context, t table.Versioned) {
	if k.isVacuuming || time.Since(k.vacuumed) < vacuumEvery {
		return
	}
	k.isVacuuming, k.vacuumed = true, time.Now()
	fork, room := t.Fork(), k.settings.Vacuums
	k.vacuuming.Start(ctx, "vacuum of "+k.lease.key, func(context.Context) error { // It needs no grace at a stop.
		if room != nil {
			room <- struct{}{}
			defer func() { <-room }()
		}
		done, err := fork.Vacuum(ctx, table.Vacuum{Age: k.settings.VacuumAfter, Mirrored: k.mirror.ForVacuum(false)})
		k.deleted = len(done.Deleted)
		return err
	})
}

// Wait waits for the vacuum that a pass has started, if none has reported it yet. It returns the files deleted.
func (k *Keeper) Wait() (vacuumed int, _ error) {
	err := k.vacuuming.Wait()
	if err != nil {
		k.vacuumed = time.Time{}
	}
	vacuumed, k.deleted, k.isVacuuming = k.deleted, 0, false
	return vacuumed, err
}

// index is done once a day. It falls to whoever would vacuum the table, since no file of such a table is ever unused.
func (k *Keeper) index(ctx context.Context, t table.Indexed, jobs jobSettings) error {
	today := vector.DayOf(time.Now())
	if jobs.Vacuum == "" || k.indexed == today {
		return nil
	}
	err := t.UpdateIndex(ctx)
	if err == nil {
		k.indexed = today
	}
	return err
}

// Release gives up the keeper's leases, so that another collector takes over at its next pass.
func (k *Keeper) Release(ctx context.Context) error {
	return errors.Join(k.lease.release(ctx), k.ownLease.release(ctx))
}
