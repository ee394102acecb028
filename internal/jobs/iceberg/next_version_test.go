package iceberg

import (
	"encoding/json"
	"testing"

	icetable "github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
)

func TestSparkIsSentToItsRowReaderEvenByAnIdleMirrorOfAnEarlierRelease(t *testing.T) {
	const property = "read.parquet.vectorization.enabled"
	l := newLake(t)
	l.append(1, "a")
	first := l.publish()
	require.Equal(t, "false", first.Properties()[property])

	without := []icetable.Update{icetable.NewRemovePropertiesUpdate([]string{property})}
	released, err := icetable.UpdateTableMetadata(first, without, "")
	require.NoError(t, err)
	data, err := json.Marshal(released)
	require.NoError(t, err)
	require.NoError(t, l.folder.Put(t.Context(), versionKey(1), store.Bytes(data)))
	l.mirror = New(l.root, ref)
	server := &memoryCatalog{folder: l.folder}
	_, err = server.RegisterTable(t.Context(), nil, first.Location()+"/"+versionKey(1))
	require.NoError(t, err)

	for range 2 {
		require.Equal(t, "false", l.publish().Properties()[property])
		require.EqualValues(t, 2, l.mirror.head.version)
	}
	require.NoError(t, (&Catalog{client: server}).Update(t.Context(), l.mirror))
	require.Equal(t, "false", server.metadata.Properties()[property])
}
