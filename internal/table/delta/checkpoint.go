package delta

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/datafile"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
)

const (
	defaultCheckpointInterval = 100
	hintKey                   = LogFolder + "_last_checkpoint"
)

type hint struct {
	Version int64 `json:"version"`
	Size    int64 `json:"size"`
}

// hint returns the version in _last_checkpoint, or 0 if it is missing or broken.
func (t *Table) hint(ctx context.Context) int64 {
	var h hint
	data, err := store.Get(ctx, t.Store, hintKey)
	if err != nil || json.Unmarshal(data, &h) != nil {
		return 0
	}
	return h.Version
}

// Checkpoint writes a classic checkpoint of the snapshot, and points the hint file to it.
func (t *Table) Checkpoint(ctx context.Context) error {
	// A checkpoint must not outlive, in a power cut, the entries that it stands for.
	if err := errors.Join(t.CheckWritable(), t.Sync()); err != nil {
		return err
	}
	if err := t.preserve(ctx, t.Version); err != nil {
		return err
	}
	t.forgetExpired(t.KeepTombstones)
	var file bytes.Buffer // The hint needs the count of actions, even if another writer has stored the file.
	actions, err := t.writeCheckpoint(ctx, &file)
	if err != nil {
		return err
	}
	key := keyPrefix(t.Version) + ".checkpoint.parquet"
	if err := t.Store.Create(ctx, key, store.Bytes(file.Bytes())); err != nil && !errors.Is(err, store.ErrExists) {
		return err
	}
	if _, err := t.Store.Stat(ctx, key); err != nil {
		return err
	}
	t.checkpoint = t.Version
	data, _ := json.Marshal(hint{t.Version, actions}) // Numbers always encode.
	return t.Store.Put(ctx, hintKey, store.Bytes(data))
}

func (s *Snapshot) writeCheckpoint(ctx context.Context, to io.Writer) (actions int64, _ error) {
	w, err := datafile.NewWriter(to, vector.SchemaOf[Action](), datafile.Options{})
	if err != nil {
		return 0, err
	}
	var rows vector.Structs[Action]
	add := func(action Action) {
		if rows.Rows() == 4096 {
			err = errors.Join(err, w.Write(rows.Take(), nil))
		}
		rows.Add(&action)
		actions++
	}
	metadata := s.Metadata.withRequiredMaps()
	metadata.PartitionColumns = append([]string{}, metadata.PartitionColumns...)
	add(Action{Protocol: &s.Protocol})
	add(Action{Metadata: &metadata})
	for _, app := range slices.Sorted(maps.Keys(s.Txns)) {
		add(Action{Txn: new(s.Txns[app])})
	}
	for _, domain := range slices.Sorted(maps.Keys(s.domains)) {
		add(Action{DomainMetadata: s.domains[domain]})
	}
	for _, file := range s.Files() {
		kept := *file
		kept.DataChange = false
		kept.PartitionValues = orNone(kept.PartitionValues)
		add(Action{Add: &kept})
	}
	unpackErr := s.EachTombstone(ctx, func(tombstone *Remove) {
		kept := *tombstone
		kept.DataChange = false
		add(Action{Remove: &kept})
	})
	return actions, errors.Join(err, unpackErr, w.Write(rows.Take(), nil), w.Close(nil))
}

type checkpointRow struct {
	Action
	Sidecar *Sidecar `json:"sidecar,omitempty"`
}

func (s *Sidecar) key() string { return sidecarFolder + path.Base(store.Unescape(s.Path)) }

// readCheckpoint reads a classic, multi-part or V2 checkpoint.
func readCheckpoint(ctx context.Context, from store.Store, c checkpoint) (*Snapshot, error) {
	s := NewSnapshot()
	parts := slices.Clone(c.parts)
	for i := 0; i < len(parts); i++ { // The sidecars that the parts name join the list.
		sidecars, err := s.readCheckpointPart(ctx, from, parts[i].Key)
		if err != nil {
			// The cause is not wrapped, so that a missing part is not taken for a missing table.
			return nil, fmt.Errorf("checkpoint %s: %s", parts[i].Key, err.Error())
		}
		if i < len(c.parts) {
			parts = append(parts, sidecars...)
		}
	}
	if s.Metadata.SchemaString == "" || s.Protocol.MinReaderVersion == 0 {
		return nil, fmt.Errorf("checkpoint %s lacks the metaData or the protocol", parts[0].Key)
	}
	s.Version = c.version
	return s, nil
}

// readCheckpointPart applies one file of a checkpoint, and returns the sidecars that it names.
func (s *Snapshot) readCheckpointPart(
	ctx context.Context, from store.Store, key string,
) (sidecars []store.Object, _ error) {
	data, err := store.Get(ctx, from, key)
	if err != nil {
		return nil, err
	}
	// A Parquet part holds its tombstones just as a pack does. Keeping it spares every reader from encoding them
	// again. The price is that its compressed add actions stay in memory too, until those tombstones have expired.
	asPack := newPack(data)
	err = eachCheckpointRow(ctx, key, data, func(row checkpointRow) {
		if row.Remove != nil && !isJSON(key) {
			asPack.note(row.Remove)
			row.Remove = nil
		}
		s.apply(row.Action)
		if row.Sidecar != nil {
			sidecars = append(sidecars, store.Object{Key: row.Sidecar.key()})
		}
	})
	s.tombstones.addPack(asPack)
	return sidecars, err
}

func isJSON(key string) bool { return strings.HasSuffix(key, ".json") }

func eachCheckpointRow(ctx context.Context, key string, data []byte, visit func(checkpointRow)) error {
	if isJSON(key) {
		lines, err := parseLines(data)
		for _, line := range lines {
			visit(checkpointRow{line.Action, line.Sidecar})
		}
		return err
	}
	file, err := datafile.Open(bytes.NewReader(data))
	if err != nil {
		return err
	}
	inFile, err := file.Schema()
	if err != nil {
		return err
	}
	columns := withStructStats(vector.SchemaOf[checkpointRow](), inFile)
	return file.Scan(ctx, columns, func(batch arrow.RecordBatch, _ int64) error {
		for i := range int(batch.NumRows()) {
			var row checkpointRow
			vector.ReadStruct(batch, i, &row)
			if row.Add != nil && row.Add.Stats == "" {
				row.Add.Stats = statsFromStruct(batch, i)
			}
			visit(row)
		}
		return nil
	})
}
