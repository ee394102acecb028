package table

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/datafile"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/index"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table/delta"
)

// Snapshot is a table's columns and live files at one moment.
type Snapshot struct {
	Ref
	Store      store.Store   // the table's own folder
	Schema     *arrow.Schema // with the columns' roles
	Partitions []string      // the columns that are in paths, not in files
	// Unreadable names the columns that Schema leaves out: variants, which another engine has added.
	Unreadable []string
	Files      []File
	Version    int64 // -1 for an archive
	LastCommit time.Time
	// Collectors has the time of each one's last commit, by the id of its journal. An archive does not tell.
	Collectors map[string]time.Time
	Style
	// StatsColumns are those of which new files get statistics. See delta.Metadata.StatsColumns.
	StatsColumns map[string]bool
	// ReplacesInPlace says that a rewrite gives a file new content under its old key.
	ReplacesInPlace bool

	members []string // the names of its tables, if it is a Union
}

// WithFiles returns the snapshot with other files.
func (s *Snapshot) WithFiles(files []File) *Snapshot {
	part := *s
	part.Files = files
	return &part
}

// NoDay stands for a day that is not known.
const NoDay vector.Day = math.MinInt32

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
	key                 string
	size, rows, written int64
}

// Version is the same for as long as a scan of the file gives the same rows.
func (f File) Version() FileVersion {
	version := FileVersion{key: f.Key, size: f.Size, written: f.Written.UnixMilli()}
	if f.HasDeletions() {
		version.rows, _ = f.Rows()
	}
	return version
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

// CanCopy reports whether a scan gives all that a file holds. Our own files lack the Unreadable columns.
func (s *Snapshot) CanCopy(f File) bool { return len(s.Unreadable) == 0 || f.IngestDay != NoDay }

// CheckCopy returns an error if one of the files fails CanCopy.
func (s *Snapshot) CheckCopy(files ...File) error {
	for _, f := range files {
		if !s.CanCopy(f) {
			return fmt.Errorf("%s may hold variants, so the engine that wrote it must rewrite it", f.Key)
		}
	}
	return nil
}

// FirstFault returns the error of a file that could not be opened, if there is one.
func (s *Snapshot) FirstFault() error {
	for _, f := range s.Files {
		if f.Fault != nil {
			return f.Fault
		}
	}
	return nil
}

// FileColumns returns the columns that are in the files: all but the partition columns.
func (s *Snapshot) FileColumns() *arrow.Schema { return Without(s.Schema, s.Partitions...) }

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

// Without returns a schema less the named columns.
func Without(schema *arrow.Schema, names ...string) *arrow.Schema {
	named := func(f arrow.Field) bool { return slices.Contains(names, f.Name) }
	return arrow.NewSchema(slices.DeleteFunc(schema.Fields(), named), nil)
}

// Only returns those of the named columns that a schema has.
func Only(schema *arrow.Schema, names ...string) *arrow.Schema {
	other := func(f arrow.Field) bool { return !slices.Contains(names, f.Name) }
	return arrow.NewSchema(slices.DeleteFunc(schema.Fields(), other), nil)
}

// ParseDay returns NoDay for what is no date.
func ParseDay(text string) vector.Day {
	day, err := vector.ParseDay(text)
	if err != nil {
		return NoDay
	}
	return day
}
