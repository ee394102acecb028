package hive

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/storage/vfs"
)

func TestAFileOfTheArchivalJobIsNotAddedBeforeItsRowsWereIngested(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		root, day := store.Local(vfs.NewMemory(), "/lake"), vector.DayOf(time.Now())
		addedAfterWrite := func(key string) time.Duration {
			require.NoError(t, root.Put(t.Context(), key, store.Bytes(nil)))
			files, err := Files(t.Context(), root, Root)
			require.NoError(t, err)
			require.NoError(t, root.Delete(t.Context(), key))
			return files[0].Added().Sub(day.Start())
		}
		time.Sleep(12 * time.Hour)
		ofJob, ofCollector := FileKey("logs", day, day.Start(), 0), FileKey("logs", day, time.Now(), 0)
		require.Equal(t, 12*time.Hour, addedAfterWrite(ofJob), "with --date")
		time.Sleep(100 * time.Hour)
		require.Equal(t, 24*time.Hour, addedAfterWrite(ofJob))
		require.Equal(t, 12*time.Hour, addedAfterWrite(ofCollector))
	})
}

func TestAFileWhoseNameHasNoTimeIsAddedWhenItWasWritten(t *testing.T) {
	root := store.Local(vfs.NewMemory(), "/lake")
	key := DayFolder("logs", 0) + "part-j00000000000000042-00000.parquet"
	require.NoError(t, root.Put(t.Context(), key, store.Bytes(nil)))
	files, err := Files(t.Context(), root, Root)
	require.NoError(t, err)
	require.Equal(t, files[0].Modified, files[0].Added())
}
