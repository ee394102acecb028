package delta

import (
	"slices"
	"strings"
	"time"
)

// The id of each txn that Lakehouse sets begins with OwnApp. If it has none of the longer prefixes, it is a journal's.
const (
	OwnApp = "lakehouse-"
	// TemporaryApp is for an application that does not outlive its process, such as a collector with no
	// journal on disk. Its txn is forgotten after temporaryTxnAge without a commit.
	TemporaryApp = OwnApp + "temporary-"
	// ImportApp is for the marks of an import, each of which is set once.
	ImportApp = OwnApp + "import-"
	// ObserverApp is for the numbers that say how far a watched log has been read.
	ObserverApp = OwnApp + "observe "
	// NoWriter is for a txn that is no writer's position, but a number that the table keeps for all of them.
	NoWriter = OwnApp + "shared-"
)

const temporaryTxnAge = 30 * 24 * time.Hour

// These are the first and the last day of the year 9999, in Unix milliseconds.
// In version 1 of the dates, every lasting txn had the last.
const farYear, endOfFarYear = 253_370_764_800_000, 253_402_214_400_000

// newTxn dates a lasting application's txn far ahead. Where delta.setTransactionRetentionDuration is set, other
// engines drop each txn with an earlier date, or with none, and its writer would then commit the same rows again.
// The true date is kept too: each second since 1970 counts as a millisecond of that far year.
func newTxn(app string, version, now int64) *Txn {
	txn := &Txn{AppID: app, Version: version, LastUpdated: &now}
	if !strings.HasPrefix(app, TemporaryApp) && !txn.isCleared() {
		txn.LastUpdated = new(farYear + now/1000)
	}
	return txn
}

// TrueDate returns when a lasting application set its txn. It is not known if an earlier release did.
func (t Txn) TrueDate() (_ time.Time, isKnown bool) {
	if t.LastUpdated == nil || *t.LastUpdated < farYear || *t.LastUpdated >= endOfFarYear {
		return time.Time{}, false
	}
	return time.Unix(*t.LastUpdated-farYear, 0), true
}

// isCleared reports whether a txn only takes a writer's position out of the log. The protocol cannot remove a txn.
// But a position of zero means the same as none, so snapshots and checkpoints leave it out.
func (t Txn) isCleared() bool {
	return t.Version == 0 && strings.HasPrefix(t.AppID, OwnApp) && !strings.HasPrefix(t.AppID, NoWriter)
}

// IsJournal reports whether an application is a collector's journal on a disk.
func IsJournal(app string) bool {
	begins := func(prefix string) bool { return strings.HasPrefix(app, prefix) }
	return begins(OwnApp) && !slices.ContainsFunc([]string{TemporaryApp, ImportApp, ObserverApp, NoWriter}, begins)
}

// CollectorsCommit returns when a collector set the txn. It is not known of any other application's.
func (t Txn) CollectorsCommit() (_ time.Time, isKnown bool) {
	switch {
	case IsJournal(t.AppID):
		return t.TrueDate()
	case strings.HasPrefix(t.AppID, TemporaryApp) && t.LastUpdated != nil:
		return time.UnixMilli(*t.LastUpdated), true
	}
	return time.Time{}, false
}
