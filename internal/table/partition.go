package table

import (
	"path"
	"strings"

	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
)

// UnloggedFile describes a Parquet file of which nothing is known but its listing.
func UnloggedFile(listed store.Object) File {
	return File{
		Key: listed.Key, Size: listed.Size, Written: listed.Modified, Date: NoDay, IngestDay: NoDay,
		PartitionValues: partitionInPath(listed.Key),
	}
}

// partitionInPath returns the values that the folders of a key give, as in country=de.
func partitionInPath(key string) map[string]*string {
	values := map[string]*string{}
	for folder := range strings.SplitSeq(path.Dir(key), "/") {
		if name, value, ok := strings.Cut(folder, "="); ok && name != "" && value != NullPartition {
			values[store.Unescape(name)] = new(store.Unescape(value))
		}
	}
	return values
}

// NullPartition stands for a null in the name of a partition's folder.
const NullPartition = "__HIVE_DEFAULT_PARTITION__"
