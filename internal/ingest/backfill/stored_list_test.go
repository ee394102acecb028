package backfill_test

import (
	"encoding/hex"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/ingest/backfill"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table/delta"
	"github.com/otel-lakehouse/lakehouse/internal/table/tabletest"
)

// Each message has a log of 1 January 2020 and one of the 3rd. The stored commit's cut-off is the 2nd.
func TestAListOfVersionThreeLeavesWhatLiesBeforeItsCutOff(t *testing.T) {
	const (
		message = `{"resourceLogs":[{"scopeLogs":[{"logRecords":[` +
			`{"timeUnixNano":"1577836800000000000","body":{"stringValue":"NAME old"}},` +
			`{"timeUnixNano":"1578009600000000000","body":{"stringValue":"NAME new"}}]}]}]}`
		marks = `{"txn":{"appId":"lakehouse-import-run-340cd1f4c0d2dd604f2cba7e39ccb989","version":7}}
{"txn":{"appId":"lakehouse-import-c8962bdddbf881fabb03754574464eb3","version":2}}`
		listInHex       = "340cd1f4c0d2dd604f2cba7e39ccb989" + "c8962bdddbf881fabb03754574464eb3" + "00a0d1df1c9b0500"
		markOfRemainder = "lakehouse-import-run-4a8f8239e35e40b337ae417b59825a4c"
	)
	root := tabletest.Memory()
	_, _, err := run(t, root, "delta", "x")
	require.NoError(t, err)
	list, _ := hex.DecodeString(listInHex)
	require.NoError(t, root.Put(t.Context(), "_lakehouse/imported/logs/0000000000000007", store.Bytes(list)))
	require.NoError(t, root.Put(t.Context(), "logs/"+delta.EntryKey(1), store.Bytes([]byte(marks))))

	file := fileOf("f", strings.ReplaceAll(message, "NAME", "a")+strings.ReplaceAll(message, "NAME", "b"))
	_, err = newImporter(t, root, "delta", 0).Run(t.Context(), []backfill.File{file})
	require.NoError(t, err)
	require.ElementsMatch(t, []string{"x", "a old", "b old"}, bodies(t, root))
	entry, err := store.Get(t.Context(), root, "logs/"+delta.EntryKey(2))
	require.NoError(t, err)
	require.Contains(t, string(entry), markOfRemainder)
}
