package deltatable

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/delta"
)

// A position must last for ever, since an old journal or an imported file can always come back. But every reader and
// writer loads each txn with each checkpoint. So once many lie unused, a sink retires them: it saves them in a file,
// and then one commit both names that file and clears their txns. At every version, a writer's position is thus its
// txn if it has one, and otherwise what the files of that version say. Only a writer without a txn reads those.
//
// An earlier release knows only txns, and would store those rows again. So that commit also adds a constraint which
// keeps such a release from writing. That hinders a rollback, and so a txn stays for as long as is bearable, and
// nothing is retired while an earlier release still writes.

// usualRetirement keeps the txns in a checkpoint to some hundreds of KB, or a few MB after a large import.
// Most tables never have so many.
var usualRetirement = table.Retirement{Count: 10_000, Idle: 30 * 24 * time.Hour}

// youngMarks is how many times its Count of an import's marks a table bears before they have been idle long enough.
const youngMarks = 10

// retireEvery is how often a follower counts the idle txns, and how long any sink waits for an earlier release.
const retireEvery = time.Hour

func isMark(writer string) bool { return strings.HasPrefix(writer, delta.ImportApp) }

// isFollower tells the writers that go on from their position: a collector's journal, or the observer of a log.
func isFollower(writer string) bool {
	return delta.IsJournal(writer) || strings.HasPrefix(writer, delta.ObserverApp)
}

func (s *deltaSink) Position(ctx context.Context, writer string) (int64, error) {
	switch txn, isInLog := s.log.Txns[writer]; {
	case isInLog:
		return txn.Version, nil
	case isMark(writer):
		return s.imports.position(ctx, s.log, writer)
	case isFollower(writer):
		return s.followers.position(ctx, s.log, writer)
	}
	return 0, nil
}

// retireIfDue retires the marks of imports. The sink of a follower also retires followers' positions.
func (s *deltaSink) retireIfDue(ctx context.Context) error {
	rule := cmp.Or(s.Retirement, usualRetirement)
	isTooSoon := time.Since(s.sawEarlierWriter) < retireEvery || !s.Shared && time.Since(s.countedIdle) < retireEvery
	if len(s.log.Txns) < rule.Count || isTooSoon {
		return nil
	}
	s.countedIdle = time.Now()
	marks, idle := s.oldestFirst(isMark, rule.Idle)
	due := marks[:max(idle, len(marks)-youngMarks*rule.Count)]
	if err := s.retireAll(ctx, &s.imports, due, rule); err != nil || s.Shared {
		return err
	}
	followers, idle := s.oldestFirst(isFollower, rule.Idle)
	if idle < rule.Count {
		return nil
	}
	if err := s.saveDigests(ctx); err != nil {
		return err
	}
	return s.retireAll(ctx, &s.followers, followers[:idle], rule)
}

// oldestFirst returns the txns of a kind, and how many of them have been idle for a time. One that an earlier release
// has set has no true date. It counts as the oldest once that release is shut out, and until then it is left out.
func (s *deltaSink) oldestFirst(isOfKind func(writer string) bool, idleFor time.Duration) (txns []delta.Txn, idle int) {
	for writer, txn := range s.log.Txns {
		if date, isKnown := txn.TrueDate(); isOfKind(writer) && (isKnown || s.log.RequiresUpgrade()) {
			txns = append(txns, txn)
			if time.Since(date) >= idleFor {
				idle++
			}
		}
	}
	slices.SortFunc(txns, func(a, b delta.Txn) int {
		dateOfA, _ := a.TrueDate()
		dateOfB, _ := b.TrueDate()
		return cmp.Or(dateOfA.Compare(dateOfB), strings.Compare(a.AppID, b.AppID))
	})
	return txns, idle
}

// retireAll does nothing for too few txns, and takes several commits for very many.
func (s *deltaSink) retireAll(ctx context.Context, into *retired, txns []delta.Txn, rule table.Retirement) error {
	if len(txns) < rule.Count {
		return nil
	}
	if !s.log.RequiresUpgrade() {
		if mustWait, err := s.log.HasEarlierWriter(ctx); mustWait || err != nil {
			s.sawEarlierWriter = time.Now()
			return err
		}
	}
	for some := range slices.Chunk(txns, 2*rule.Count) {
		if done, err := s.retire(ctx, into, some); !done || err != nil {
			return err
		}
	}
	return nil
}

// saveDigests must come before journals are retired. The digests in a log entry count only while its writer has a txn.
func (s *deltaSink) saveDigests(ctx context.Context) error {
	save, err := s.digests.PrepareSave(ctx)
	if err != nil {
		return err
	}
	return save(ctx)
}

// retire moves some txns of the present snapshot to a file. It is not done if another sink has retired any meanwhile.
func (s *deltaSink) retire(ctx context.Context, into *retired, txns []delta.Txn) (done bool, _ error) {
	tableID, previous := s.log.Metadata.ID, s.log.Txns[into.txn].Version
	earlier, err := idsUpTo(ctx, s.log.Store, previous)
	if err != nil {
		return false, err
	}
	data := encodeRetired(earlier, txns)
	id := delta.Sum(data)
	if err := s.log.Store.Put(ctx, retiredKey(id), store.Bytes(data)); err != nil {
		return false, err
	}
	_, err = s.log.Commit(ctx, func(now *delta.Snapshot) (*delta.Change, error) {
		if now.Metadata.ID != tableID || now.Txns[into.txn].Version != previous {
			return nil, nil
		}
		changed := map[string]int64{into.txn: id}
		for _, txn := range txns {
			if now.Txns[txn.AppID].Version == txn.Version { // A writer that has moved on keeps its txn.
				changed[txn.AppID] = 0
			}
		}
		maps.Copy(changed, s.digests.Txns(false))
		change := &delta.Change{Operation: "RETIRE POSITIONS", Txns: changed}
		now.RequireUpgrade(change)
		return change, nil
	})
	return s.log.Txns[into.txn].Version == id, err
}
