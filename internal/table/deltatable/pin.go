package deltatable

import (
	"context"
	"strings"
	"time"

	"github.com/otel-lakehouse/lakehouse/internal/foundation/chance"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/delta"
)

// A lease asks vacuums to keep the uncommitted files that were written since some time,
// so that a commit may take longer than MaxDraftAge to upload them. It is a txn action
// whose version is that time, in Unix milliseconds. The commit sets it to zero.
type lease struct {
	name  string
	since int64
}

const (
	leasePrefix = delta.TemporaryApp + "lease-"
	released    = 0
	// maxLeaseAge ends the lease of a writer that died. Other engines vacuum after seven days.
	maxLeaseAge = 3 * 24 * time.Hour
)

// newLease reaches back before the oldest file, to take in the uploads that are still under way.
func newLease(ctx context.Context, oldest time.Time) lease {
	return lease{leasePrefix + chance.UUID(ctx).String(), oldest.Add(-table.MaxDraftAge).UnixMilli()}
}

func (l lease) taken() bool { return l.name != "" }

// covers reports whether the table holds the lease, and it protects a file that was begun at some time.
func (l lease) covers(snapshot *delta.Snapshot, begun time.Time) bool {
	since := time.UnixMilli(l.since)
	return l.taken() && snapshot.Txns[l.name].Version == l.since && !begun.Before(since) && age(since) < maxLeaseAge
}

// leasedSince returns the time from which a vacuum must keep uncommitted files, or the present
// if there is no lease. It allows as much for clocks that differ as MinVacuumAge does.
func leasedSince(snapshot *delta.Snapshot) time.Time {
	const slack = table.MinVacuumAge - table.MaxDraftAge
	earliest := time.Now()
	for name, txn := range snapshot.Txns {
		since := time.UnixMilli(txn.Version)
		inForce := strings.HasPrefix(name, leasePrefix) && age(since) < maxLeaseAge+slack
		if inForce && since.Add(-slack).Before(earliest) {
			earliest = since.Add(-slack)
		}
	}
	return earliest
}
