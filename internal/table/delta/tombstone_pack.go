package delta

import (
	"bytes"
	"context"
	"errors"
	"math"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/datafile"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
)

// pack is a Parquet file in memory that holds some tombstones. Its bytes never change.
type pack struct {
	parquet []byte
	err     error // from writing the file, which each then reports
	count   int

	// These are in Unix milliseconds. Expired rows stay in the file, and are skipped, until the last has expired too.
	lastDeletion  int64
	expiredBefore int64
}

// packRow has the one column of a checkpoint that a pack needs, so a checkpoint's file serves as a pack.
type packRow struct {
	Remove *Remove `json:"remove,omitempty"`
}

// newPack wraps a file. The caller must call note for each tombstone in it.
func newPack(parquet []byte) pack {
	return pack{parquet: parquet, lastDeletion: math.MinInt64, expiredBefore: math.MinInt64}
}

func (p *pack) note(r *Remove) {
	p.count++
	p.lastDeletion = max(p.lastDeletion, r.deletedAt())
}

func packUp(removes []*Remove) pack {
	p := newPack(nil)
	var rows vector.Structs[packRow]
	for _, r := range removes {
		rows.Add(&packRow{r})
		p.note(r)
	}
	var file bytes.Buffer
	w, err := datafile.NewWriter(&file, vector.SchemaOf[packRow](), datafile.Options{})
	if err == nil {
		err = errors.Join(w.Write(rows.Take(), nil), w.Close(nil))
	}
	p.parquet, p.err = bytes.Clone(file.Bytes()), err // The copy has no spare capacity.
	return p
}

// each visits the tombstones that have not expired.
func (p *pack) each(ctx context.Context, visit func(*Remove)) error {
	if p.err != nil {
		return p.err
	}
	file, err := datafile.Open(bytes.NewReader(p.parquet))
	if err != nil {
		return err
	}
	return file.Scan(ctx, vector.SchemaOf[packRow](), func(batch arrow.RecordBatch, _ int64) error {
		for i := range int(batch.NumRows()) {
			var row packRow
			vector.ReadStruct(batch, i, &row)
			if row.Remove != nil && row.Remove.deletedAt() >= p.expiredBefore {
				visit(row.Remove)
			}
		}
		return nil
	})
}
