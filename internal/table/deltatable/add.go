package deltatable

import (
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/datafile"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/delta"
)

// The tags of an add action. The archival job goes by the first three, and compaction keeps them true.
const (
	ingestDayTag = "lakehouse.ingestDate" // File.IngestDay
	newestTag    = "lakehouse.newest"     // File.Newest, in Unix milliseconds
	lineageTag   = "lakehouse.lineage"    // File.InputsLineage, in hexadecimal
	tierTag      = "lakehouse.tier"       // File.Tier
	joinedTag    = "lakehouse.joined"     // "true" for File.Joined
	icebergTag   = "lakehouse.forIceberg" // "true" for File.ForIceberg
	indexTag     = "lakehouse.index"      // File.Index
	seriesTag    = "lakehouse.series"     // File.Series
)

// IsIngested reports whether Lakehouse ingested all the rows of a file.
func IsIngested(add *delta.Add) bool { return add.Tag(ingestDayTag) != "" }

// WithoutIndex returns an action, which may be nil, without its tag for the index.
// That may hold hashes of the file's values, which a copy of the log must not keep past an erasure.
func WithoutIndex(add *delta.Add) *delta.Add {
	if add == nil || add.Tags[indexTag] == nil {
		return add
	}
	stripped := *add
	stripped.Tags = maps.Clone(add.Tags)
	delete(stripped.Tags, indexTag)
	return &stripped
}

// IsReplacement reports whether Lakehouse made a file from others.
func IsReplacement(add *delta.Add) bool { return add.Tag(tierTag) != "" }

// IsOwn reports whether Lakehouse wrote a file, and so its statistics.
func IsOwn(add *delta.Add) bool { return IsIngested(add) || IsReplacement(add) }

func fileOf(key string, add *delta.Add) table.File {
	f := table.File{
		Key: key, Size: add.Size, Written: time.UnixMilli(add.ModificationTime),
		IngestDay:       table.ParseDay(add.Tag(ingestDayTag)),
		PartitionValues: add.PartitionValues, StatsJSON: add.Stats, Deletions: add.DeletionVector, Path: add.Path,
	}
	f.Newest = f.Written
	if millis, err := strconv.ParseInt(add.Tag(newestTag), 10, 64); err == nil {
		f.Newest = time.UnixMilli(millis)
	}
	f.Tier, _ = strconv.Atoi(add.Tag(tierTag)) // A fresh file has no such tag.
	f.InputsLineage, _ = strconv.ParseUint(add.Tag(lineageTag), 16, 64)
	f.Joined = add.Tag(joinedTag) == "true"
	f.ForIceberg = add.Tag(icebergTag) == "true"
	f.Index, f.Series = add.Tag(indexTag), add.Tag(seriesTag)
	return f
}

// newFile describes a data file that has just been written.
func newFile(
	key string, partition map[string]*string, day vector.Day, style table.Style, written *datafile.Writer,
) table.File {
	stats := *written.Stats()
	stats.Columns = slices.DeleteFunc(slices.Clone(stats.Columns), func(c datafile.ColumnStats) bool {
		_, isPartition := partition[c.Name] // Delta keeps no statistics of those.
		return isPartition
	})
	return table.File{
		Key: key, Size: written.Size(), Written: time.Now(), IngestDay: day, ForIceberg: style.Iceberg,
		PartitionValues: partition, StatsJSON: delta.EncodeStats(&stats), Path: delta.EncodePath(key),
		Index: written.Index().String(), Series: written.Series(),
	}
}

// addOf is the reverse of fileOf.
func addOf(f table.File) *delta.Add {
	tags := map[string]*string{}
	if f.IngestDay != table.NoDay {
		tags[ingestDayTag] = new(f.IngestDay.String())
	}
	if f.Tier > 0 {
		tags[tierTag] = new(strconv.Itoa(f.Tier))
		tags[newestTag] = new(strconv.FormatInt(f.Newest.UnixMilli(), 10))
	}
	if f.InputsLineage != 0 {
		tags[lineageTag] = new(strconv.FormatUint(f.InputsLineage, 16))
	}
	if f.ForIceberg {
		tags[icebergTag] = new("true")
	}
	if f.Joined {
		tags[joinedTag] = new("true")
	}
	if f.Index != "" {
		tags[indexTag] = new(f.Index)
	}
	if f.Series != "" {
		tags[seriesTag] = new(f.Series)
	}
	return &delta.Add{
		Path: f.Path, PartitionValues: f.PartitionValues, Size: f.Size, ModificationTime: f.Written.UnixMilli(),
		Stats: f.StatsJSON, Tags: tags, DeletionVector: f.Deletions,
	}
}
