package table

import (
	"path"
	"strings"

	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
)

// PartitionInPath returns the values that the folders of a key give, as in country=de.
func PartitionInPath(key string) map[string]*string {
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
