package deltatable

import (
	"context"
	"strings"
	"time"

	"github.com/otel-lakehouse/lakehouse/internal/foundation/chance"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/delta"
)

// A pin asks vacuums to keep the uncommitted files that were written since some time,
// so that a commit may take longer than MaxPendingAge to upload them. It is a txn action
// whose version is that time, in Unix milliseconds. The commit sets it to zero.
//
// A pin is rare. At 50 ms a request, the files of 500 dates go up in 1.6 seconds (TestManyDatesGoUpSideBySide).
// But a commit holds whole requests, and one request may have any number of dates. Without a pin, one that
// outlasts MaxPendingAge on a slow store would go stale at every attempt, and hold up its table for ever.
type pin struct {
	name  string
	since int64
}

const (
	// pinPrefix is stored, and so keeps an older word for a pin.
	pinPrefix = delta.TemporaryApp + "lease-"
	released  = 0
	// maxPinAge ends the pin of a writer that died. Other engines vacuum after seven days.
	maxPinAge = 3 * 24 * time.Hour
)

// newPin reaches back before the oldest file, to take in the uploads that are still under way.
func newPin(ctx context.Context, oldest time.Time) pin {
	return pin{pinPrefix + chance.UUID(ctx).String(), oldest.Add(-table.MaxPendingAge).UnixMilli()}
}

func (p pin) taken() bool { return p.name != "" }

// covers reports whether the table holds the pin, and it protects a file that was begun at some time.
func (p pin) covers(snapshot *delta.Snapshot, begun time.Time) bool {
	since := time.UnixMilli(p.since)
	return p.taken() && snapshot.Txns[p.name].Version == p.since && !begun.Before(since) && age(since) < maxPinAge
}

// pinnedSince returns the time from which a vacuum must keep uncommitted files, or the present
// if there is no pin. It allows as much for clocks that differ as MinVacuumAge does.
func pinnedSince(snapshot *delta.Snapshot) time.Time {
	const slack = table.MinVacuumAge - table.MaxPendingAge
	earliest := time.Now()
	for name, txn := range snapshot.Txns {
		since := time.UnixMilli(txn.Version)
		inForce := strings.HasPrefix(name, pinPrefix) && age(since) < maxPinAge+slack
		if inForce && since.Add(-slack).Before(earliest) {
			earliest = since.Add(-slack)
		}
	}
	return earliest
}
