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

// usualRetirement keeps the txns in a checkpoint to some hundreds of KB. Most tables never have so many.
var usualRetirement = table.Retirement{Count: 10_000, Idle: 30 * 24 * time.Hour}

// retireEvery is how often a collector counts the idle journals.
const retireEvery = time.Hour

func isJournal(writer string) bool {
	begins := func(prefix string) bool { return strings.HasPrefix(writer, prefix) }
	others := []string{delta.TemporaryApp, delta.ImportApp, delta.ObserverApp, delta.NoWriter}
	return begins(delta.OwnApp) && !slices.ContainsFunc(others, begins)
}

func (s *deltaSink) Position(ctx context.Context, writer string) (int64, error) {
	switch txn, isInLog := s.log.Txns[writer]; {
	case isInLog:
		return txn.Version, nil
	case strings.HasPrefix(writer, delta.ImportApp):
		return s.imports.position(ctx, s.log, writer)
	case isJournal(writer):
		return s.journals.position(ctx, s.log, writer)
	}
	return 0, nil
}

// retireIfDue retires the marks of imports if this is an import's sink, and otherwise the positions of idle journals.
func (s *deltaSink) retireIfDue(ctx context.Context) error {
	rule := cmp.Or(s.Retirement, usualRetirement)
	if len(s.log.Txns) < rule.Count || !s.Shared && time.Since(s.countedJournals) < retireEvery {
		return nil
	}
	s.countedJournals = time.Now()
	var due []delta.Txn
	for writer, txn := range s.log.Txns {
		// A journal whose txn has no true date is an earlier release's, which would not find a retired position.
		date, isKnown := txn.TrueDate()
		isIdleJournal := isJournal(writer) && isKnown && time.Since(date) >= rule.Idle
		if s.Shared && strings.HasPrefix(writer, delta.ImportApp) || !s.Shared && isIdleJournal {
			due = append(due, txn)
		}
	}
	if len(due) < rule.Count {
		return nil
	}
	slices.SortFunc(due, func(a, b delta.Txn) int { return strings.Compare(a.AppID, b.AppID) })
	into := &s.imports
	if !s.Shared {
		into = &s.journals
		if err := s.saveDigests(ctx); err != nil {
			return err
		}
	}
	for some := range slices.Chunk(due, 2*rule.Count) {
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
		return &delta.Change{Operation: "RETIRE POSITIONS", Txns: changed}, nil
	})
	return s.log.Txns[into.txn].Version == id, err
}
