package table

import (
	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
)

// RowID is a column that no table has, but any scan can give. It tells a row's file, by its place in
// Scan.Files, and the row's number in that file. No Delta column can have its name.
var RowID = arrow.Field{Name: "lakehouse(row id)", Type: vector.Long}

// RowBits is how many of a RowID's low bits number the row.
const RowBits = 36

// JoinRowID returns the RowID of a row of the file that has a place in Scan.Files.
func JoinRowID(place int, row int64) uint64 { return uint64(place)<<RowBits | uint64(row) }

// splitRowID is the reverse of JoinRowID.
func splitRowID(id uint64) (place int, row int64) {
	return int(id >> RowBits), int64(id & (1<<RowBits - 1))
}

// FirstRowID returns the RowID of a batch's first row, if the scan has read that column. The others follow in order.
func FirstRowID(batch arrow.RecordBatch) (id uint64, isRead bool) {
	first, isRead := vector.Int(vector.Named(batch, RowID.Name), 0)
	return uint64(first), isRead
}

// FirstRow is like FirstRowID, but returns the row's number in its file.
func FirstRow(batch arrow.RecordBatch) (row int64, isRead bool) {
	id, isRead := FirstRowID(batch)
	_, row = splitRowID(id)
	return row, isRead
}

// Drop returns those of the snapshot's files that have some rows, each without them. The rows are values of RowID
// from a scan of its Files. Nothing is stored: scans pass over the rows, and so a Rewrite leaves them out.
func (s *Snapshot) Drop(rows *roaring64.Bitmap) (files []File) {
	last := -1
	for ids := rows.Iterator(); ids.HasNext(); {
		place, row := splitRowID(ids.Next())
		if place != last {
			last, files = place, append(files, s.Files[place])
			files[len(files)-1].Dropped = roaring64.New()
		}
		files[len(files)-1].Dropped.Add(uint64(row))
	}
	return files
}

// DroppedFrom counts the rows that Snapshot.Drop has taken from files.
func DroppedFrom(files ...File) (count int64) {
	for _, f := range files {
		if f.Dropped != nil {
			count += int64(f.Dropped.GetCardinality())
		}
	}
	return count
}
