package digests

import (
	"encoding/base64"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table/delta"
)

// storedFiles are of version 1, and have storedRun. Never change them.
var storedFiles = map[string]string{
	"_lakehouse_digests/2026-01-01/1767225598500-1767225600000-0-1-id": storedRun,
	"_lakehouse_digests/offsets/00000000000000000001-id":               "AQ6Ai88FEgA=",
}

// storedLog returns a table whose only commit has a further line, and says from which version the runs are unsaved.
func storedLog(t *testing.T, firstUnsaved int, line string) store.Store {
	folder, entry := newFolder(), fmt.Sprintf(`{"protocol":{"minReaderVersion":1,"minWriterVersion":2}}
{"metaData":{"id":"id","schemaString":"{\"type\":\"struct\",\"fields\":[]}"}}
{"txn":{"appId":"lakehouse-shared-digests","version":%d}}
%s`, firstUnsaved, line)
	require.NoError(t, folder.Put(t.Context(), delta.EntryKey(0), store.Bytes([]byte(entry))))
	return folder
}

func TestACommitsDigestsAreSavedInTheFilesOfVersionOne(t *testing.T) {
	folder := storedLog(t, 0, `{"commitInfo":{"lakehouseDigests":"`+storedRun+`"}}`)
	require.NoError(t, SaveBefore(t.Context(), delta.NewTable(folder), 1))
	objects, err := folder.List(t.Context(), Folder, true)
	require.NoError(t, err)
	saved := map[string]string{}
	for _, object := range objects {
		data, err := store.Get(t.Context(), folder, object.Key)
		require.NoError(t, err)
		saved[object.Key] = base64.StdEncoding.EncodeToString(data)
	}
	require.Equal(t, storedFiles, saved)
}

func TestTheFilesOfVersionOneAreSearched(t *testing.T) {
	folder := storedLog(t, 1, "")
	for key, content := range storedFiles {
		data, _ := base64.StdEncoding.DecodeString(content)
		require.NoError(t, folder.Put(t.Context(), key, store.Bytes(data)))
	}
	require.Equal(t, []int{0, 1}, newWriter(folder, "a").commit(t, storedRequests...))

	dayLater := slices.Clone(storedRequests)
	for i := range dayLater {
		dayLater[i].Accepted = dayLater[i].Accepted.Add(24 * time.Hour)
	}
	require.Equal(t, []int{0}, newWriter(folder, "a").commit(t, dayLater...), "only the message has an offset")
}
