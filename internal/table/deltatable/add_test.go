package deltatable

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/delta"
)

func TestTheTagsOfAFileAreReadAndWrittenAsTheyWereStored(t *testing.T) {
	const stored = `{"path":"a","partitionValues":{},"size":9,"modificationTime":5,"dataChange":false,"tags":{
		"lakehouse.ingestDate":"1970-01-03","lakehouse.newest":"4","lakehouse.tier":"2","lakehouse.joined":"true",
		"lakehouse.forIceberg":"true","lakehouse.index":"words","lakehouse.series":"runs","lakehouse.lineage":"ff"}}`
	var add delta.Add
	require.NoError(t, json.Unmarshal([]byte(stored), &add))
	f := fileOf("a", &add)
	require.Equal(t, table.File{
		Key: "a", Path: "a", PartitionValues: map[string]*string{}, Size: 9, Written: time.UnixMilli(5),
		IngestDay: 2, Newest: time.UnixMilli(4), Tier: 2, Joined: true,
		ForIceberg: true, Index: "words", Series: "runs", InputsLineage: 255,
	}, f)
	written, err := json.Marshal(addOf(f))
	require.NoError(t, err)
	require.JSONEq(t, stored, string(written))
}
