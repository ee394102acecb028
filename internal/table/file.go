package table

import (
	"encoding/json"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/datafile"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/index"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table/delta"
)

// NoDay stands for a day that is not known.
const NoDay vector.Day = math.MinInt32

// ParseDay returns NoDay for what is no date.
func ParseDay(text string) vector.Day {
	day, err := vector.ParseDay(text)
	if err != nil {
		return NoDay
	}
	return day
}

// File is a live data file.
type File struct {
	Key  string // in the table's folder
	Size int64
	// Written is when the file was, and Newest when the newest of its rows was first written.
	Written, Newest time.Time
	// Date is the value of the partition column that is a date, or NoDay.
	Date vector.Day
	// IngestDay is the day on which all its rows were ingested, or NoDay if another engine wrote it.
	IngestDay vector.Day
	// Tier counts the merges through which its rows have passed.
	Tier int
	// InputsLineage is LineageOf the files whose rows it took over whole, or zero if it has a lineage of its own.
	InputsLineage uint64
	// Joined says that the last of those put row groups together, and left their rows unsorted.
	Joined bool
	// ForIceberg says that it was written in that Style.
	ForIceberg bool
	// Fault is why an archive's file could not be opened.
	Fault error

	// PartitionValues and StatsJSON are as in a Delta log, for a file of any format.
	PartitionValues map[string]*string
	StatsJSON       string
	// Index is the text of its index.Layout, if the table keeps that. Otherwise its footer may have one.
	Index string
	// Series is the text for datafile.ParseSeries, if the table keeps that. Otherwise its footer may have one.
	Series string
	// Deletions and Path, which is the key as a log spells it, are known only in a Delta table.
	Deletions *delta.DeletionVector
	Path      string
	// Columns is known only in an archive.
	Columns *arrow.Schema
	// Offset is where it begins, if it lies inside the file of its Key; see scanner.SeriesIndex.
	Offset int64
	// Dropped has the rows that Snapshot.Drop has taken out.
	Dropped *roaring64.Bitmap
	// Limit, if set, may hide some of its rows. See Snapshot.Limited.
	Limit *Limit

	home *Snapshot // its own table, in a Union
}

// Object returns the file as a listing of the table's folder would give it.
func (f File) Object() store.Object {
	return store.Object{Key: f.Key, Size: f.Size, Modified: f.Written}
}

// FileVersion tells apart the contents that a file has had. An archive's file may be rewritten under its key,
// and another engine may mark some rows as deleted.
type FileVersion struct {
	key, deletions string
	size, written  int64
	isLimited      bool
}

// Version is the same for as long as a scan of the file gives the same rows. Snapshot.Drop stores nothing, and so
// does not change it.
func (f File) Version() FileVersion {
	return FileVersion{
		key: f.Key, deletions: f.Deletions.ID(), size: f.Size, written: f.Written.UnixMilli(),
		isLimited: f.Limit != nil,
	}
}

// Partition returns the value of a partition column, or "" for null.
func (f File) Partition(column string) string {
	if value := f.PartitionValues[column]; value != nil {
		return *value
	}
	return ""
}

// Stats returns the file's statistics, which both formats keep in Delta's form. They may be empty.
func (f File) Stats() delta.Stats { return delta.ParseStats(f.StatsJSON) }

// HasStatsOf reports whether the file's statistics name a column, which it then surely has.
// It searches their text, which is far quicker than parsing it.
func (f File) HasStatsOf(column string) bool {
	name, _ := json.Marshal(column) // A string always encodes.
	return strings.Contains(f.StatsJSON, string(name)+":")
}

// Rows returns the number of rows that are not deleted, if the statistics tell it.
// With a Limit it is not known, and at most the count.
func (f File) Rows() (count int64, known bool) {
	count, known = delta.LiveRows(f.StatsJSON, f.Deletions)
	if !known {
		return 0, false
	}
	return count - DroppedFrom(f), f.Limit == nil
}

// LacksIndex reports whether a file of a Delta table has no index inside it, though it is large enough for one.
func (f File) LacksIndex() bool {
	layout := index.Parse(f.Index, f.Size)
	return datafile.MayGetIndex(f.Size) && (layout == nil || layout.Inline != nil)
}

// HasDeletions reports whether another engine has marked some of the file's rows as deleted, or a Limit may hide some.
// Its statistics are then only bounds.
func (f File) HasDeletions() bool { return f.Deletions != nil || f.Limit != nil }

// SizeOf adds up the sizes of files.
func SizeOf(files []File) (size int64) {
	for _, f := range files {
		size += f.Size
	}
	return size
}

// RowsOf adds up the rows of files, and reports whether each of them tells its number.
func RowsOf(files []File) (total int64, exact bool) {
	exact = true
	for _, f := range files {
		count, known := f.Rows()
		total += count
		exact = exact && known
	}
	return total, exact
}

// PlacesOf returns each file's place among some, by its key.
func PlacesOf(files []File) map[string]int {
	places := make(map[string]int, len(files))
	for i, f := range files {
		places[f.Key] = i
	}
	return places
}

// Select returns the files for which keep is true.
func Select(files []File, keep func(File) bool) []File {
	return slices.DeleteFunc(slices.Clone(files), func(f File) bool { return !keep(f) })
}
