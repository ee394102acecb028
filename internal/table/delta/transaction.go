package delta

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/otel-lakehouse/lakehouse/internal/foundation/chance"
	"github.com/otel-lakehouse/lakehouse/internal/foundation/retry"
	"github.com/otel-lakehouse/lakehouse/internal/foundation/version"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
)

// Change is what one commit does.
type Change struct {
	Operation  string // as DESCRIBE HISTORY shows it: WRITE, OPTIMIZE, DELETE
	Parameters map[string]string
	Metrics    map[string]int64
	Info       map[string]any // further fields of commitInfo
	Metadata   *Metadata      // creates the table, or changes its schema
	Protocol   *Protocol      // replaces that of a table which exists
	Txns       map[string]int64
	Add        []*Add
	Remove     []*Add
	// Rearranges says that the table's rows stay the same.
	Rearranges bool
}

// Plan decides on a change from the table's newest state, or returns nil for none.
// It must recognise its own change: after a lost answer it is shown a snapshot that has it.
type Plan func(*Snapshot) (*Change, error)

var errLostRace = errors.New("other writers took each version first")

// raceRetries ends a commit that keeps losing, so that the caller can report it and come back.
var raceRetries = retry.Policy{
	FirstPause: time.Millisecond, LongestPause: 512 * time.Millisecond, MaxAttempts: 50,
	Retryable: func(err error) bool { return errors.Is(err, errLostRace) },
}

// A commit that comes within remakeTime of CatchUp, or of a plan's error, finds few new entries. It does not wait
// for a turn, because each commit that got ahead of it could fail its plan.
const remakeTime = 5 * time.Second

// CatchUp reads the log in this writer's turn, for a commit that is to follow as soon as it is prepared.
func (t *Table) CatchUp(ctx context.Context) error {
	t.turns.await(ctx, time.Now(), t.crowd.size(), t.Store.URL(""))
	err := t.refresh(ctx, t.crowd.size())
	t.caughtUp = time.Now()
	return err
}

// Commit makes the planned change the next version. When another writer takes that
// version it plans again. It returns how often that happened. After an error the
// change may have been made: call Commit again with the same plan to find out.
func (t *Table) Commit(ctx context.Context, plan Plan) (conflicts int, _ error) {
	began := time.Now()
	// This finds the end of the log in one round trip, if each of the other writers has committed once.
	atOnce := t.crowd.size()
	isRemade := time.Since(t.caughtUp) < remakeTime
	if isRemade {
		atOnce, t.caughtUp = 1, time.Time{}
	}
	err := raceRetries.Do(ctx, func() error {
		if !isRemade || conflicts > 0 {
			t.turns.await(ctx, began, t.crowd.size(), t.Store.URL(""))
		}
		if err := t.refresh(ctx, atOnce); err != nil {
			return err
		}
		atOnce = 1 // After a lost race, there are few new entries.
		if err := t.CheckWritable(); err != nil {
			return err
		}
		change, err := plan(t.Snapshot)
		if err != nil {
			t.caughtUp = time.Now()
			return err
		}
		if change == nil {
			return t.Sync()
		}
		done, err := t.attempt(ctx, change)
		if done || err != nil {
			return err
		}
		conflicts++
		return errLostRace
	})
	if errors.Is(err, errLostRace) && ctx.Err() != nil {
		return conflicts, ctx.Err()
	}
	return conflicts, err
}

// Sync makes sure that the commits which were read are durable.
func (t *Table) Sync() error {
	if !t.Exists() {
		return nil
	}
	return t.Store.Sync(t.head.key)
}

// attempt writes the next version. If it is not done and there is no error, another writer was first.
func (t *Table) attempt(ctx context.Context, change *Change) (done bool, _ error) {
	if len(change.Remove) > 0 && !change.Rearranges && t.AppendOnly() {
		return false, errors.New("delta.appendOnly forbids removing rows")
	}
	data, err := t.encode(ctx, change)
	if err != nil {
		return false, err
	}
	entry, err := parseEntry(t.Version+1, data)
	if err != nil {
		return false, err
	}
	sent := time.Now()
	err = t.Store.Create(ctx, EntryKey(entry.Version), store.Bytes(data))
	if errors.Is(err, store.ErrExists) {
		t.noteLoss(ctx, time.Since(sent))
		return false, nil
	}
	if err != nil {
		return false, err
	}
	// The version may have been free only because a clean-up deleted it after our refresh.
	if !t.Exists() {
		err := t.reload(ctx)
		return err == nil && t.Metadata.ID == change.Metadata.ID, err
	}
	if unchanged, err := t.headUnchanged(ctx); !unchanged {
		return false, err
	}
	t.advance(entry)
	t.head = logFile{EntryKey(entry.Version), entry}
	t.markSeen()
	t.noteOwnVersion()
	t.noteWin()
	return true, nil
}

func (t *Table) encode(ctx context.Context, change *Change) ([]byte, error) {
	now := chance.Clock(ctx)().UnixMilli()
	actions := []any{map[string]any{"commitInfo": t.commitInfo(ctx, change, now)}}
	if !t.Exists() {
		// Every engine reads and writes these versions.
		actions = append(actions, Action{Protocol: &Protocol{MinReaderVersion: 1, MinWriterVersion: 2}})
	} else if change.Protocol != nil {
		actions = append(actions, Action{Protocol: change.Protocol})
	}
	if change.Metadata != nil {
		actions = append(actions, Action{Metadata: change.Metadata})
	}
	for _, app := range slices.Sorted(maps.Keys(change.Txns)) {
		actions = append(actions, Action{Txn: newTxn(app, change.Txns[app], now)})
	}
	for _, file := range change.Remove {
		actions = append(actions, Action{Remove: &Remove{
			Path: file.Path, DeletionTimestamp: &now, DataChange: !change.Rearranges,
			ExtendedFileMetadata: new(true), PartitionValues: file.PartitionValues, Size: &file.Size,
			DeletionVector: file.DeletionVector,
		}})
	}
	indexed, err := cmp.Or(change.Metadata, &t.Metadata).StatsColumns()
	if err != nil {
		return nil, err
	}
	for _, file := range change.Add {
		added := *file
		added.Stats = narrowStats(file.Stats, indexed)
		added.DataChange = !change.Rearranges
		actions = append(actions, Action{Add: &added})
	}
	var data bytes.Buffer
	lines := json.NewEncoder(&data)
	lines.SetEscapeHTML(false)
	for _, action := range actions {
		if err := lines.Encode(action); err != nil {
			return nil, err
		}
	}
	return data.Bytes(), nil
}

func (t *Table) commitInfo(ctx context.Context, change *Change, now int64) map[string]any {
	metrics := map[string]string{}
	for name, n := range change.Metrics {
		metrics[name] = strconv.FormatInt(n, 10)
	}
	info := map[string]any{
		"timestamp": now, "operation": change.Operation, "operationParameters": orNone(change.Parameters),
		"operationMetrics": metrics, "isBlindAppend": len(change.Remove) == 0, "isolationLevel": "Serializable",
		"engineInfo": "Lakehouse/" + version.String(), "txnId": chance.UUID(ctx).String(), writerField: writerVersion,
	}
	maps.Copy(info, change.Info)
	if t.Exists() {
		info["readVersion"] = t.Version
	}
	if t.enabled("delta.enableInCommitTimestamps") {
		previous := cmp.Or(t.head.entry, &Entry{}).Info().Long("inCommitTimestamp")
		if previous != nil {
			now = max(now, *previous+1)
		}
		info["inCommitTimestamp"] = now
	}
	return info
}

// orNone keeps a required map from being written as null.
func orNone[V any](m map[string]V) map[string]V {
	if m == nil {
		return map[string]V{}
	}
	return m
}
