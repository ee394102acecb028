package query

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/storage/vfs"
	"github.com/otel-lakehouse/lakehouse/internal/table/tabletest"
)

// business fills a folder with the same two orders in several forms, and returns a way to attach them.
func business(t *testing.T) (_ *Session, attach func(name, path string) error) {
	dir, root := t.TempDir(), tabletest.Memory()
	tabletest.Append(t, root, "t", event{N: new(int64(1))}, event{N: new(int64(2))})
	session := open(t, root, Options{})
	tabletest.Append(t, store.Local(vfs.OS, dir), "delta/orders",
		event{N: new(int64(1)), Text: new("de")}, event{N: new(int64(2)), Text: new("fr")})
	answer(t, session, `create temp table o as
		from (values (1, 'de', 9.50, {'a': [1]}), (2, 'fr', 1, null)) o(n, s, d, e);
		copy o to '`+dir+`/o.parquet'; copy o to '`+dir+`/o.csv.gz'; copy o to '`+dir+`/o.tsv' (delimiter '\t');
		copy o to '`+dir+`/spark.parquet' (format parquet, partition_by s)`)
	const spreadsheet = "\uFEFFn;s\r\n1;de\r\n2;\"fr\"\r\n"
	require.NoError(t, os.WriteFile(filepath.Join(dir, "it's [1].CSV"), []byte(spreadsheet), 0o600))
	return session, func(name, path string) error {
		path, options, err := session.CutCSVOptions(t.Context(), path)
		require.NoError(t, err)
		location, err := store.Parse(filepath.Join(dir, path))
		require.NoError(t, err)
		return session.Attach(t.Context(), name, location, options, onDisk)
	}
}

func TestAttachedDataJoinsInEachForm(t *testing.T) {
	session, attach := business(t)
	for _, path := range []string{
		"o.parquet", "o.csv.gz", "o.tsv", "*.CSV", "it's [1].CSV", "spark.parquet", "spark.parquet/*/*", "delta/orders",
	} {
		require.NoError(t, attach(path, path))
		joined := answer(t, session, "select n, o.s from t join "+dialect.Identifier(path)+" o using (n) order by 1")
		require.Equal(t, []string{"1 de", "2 fr"}, joined, path)
	}
	require.Equal(t, []string{"1 9.5 map[a:[1]] de"}, answer(t, session, `from "spark.parquet" where s = 'de'`))
}

func TestAttachNamesWhatIsWrong(t *testing.T) {
	_, attach := business(t)
	require.ErrorContains(t, attach("T", "o.parquet"), "there is a table T already")
	require.ErrorContains(t, attach("x", "absent.csv"), "there is no Delta table, and no .parquet")
	require.ErrorContains(t, attach("x", "o.*"), "has both Parquet and CSV files")
	require.ErrorContains(t, attach("x", "delta"), "is a Delta table; attach exactly that folder")
	require.ErrorIs(t, attach("x", "o.parquet?skip=1"), errNotCSV)
	require.ErrorIs(t, attach("x", "delta/orders?skip=1"), errNotCSV)
}

func TestAJSONColumnOfAParquetFileIsText(t *testing.T) {
	session, file := open(t, tabletest.Memory(), Options{}), filepath.Join(t.TempDir(), "o.parquet")
	answer(t, session, `copy (from (values ('{"a":1}'::json), ('{"a":2}'), (null)) o(j)) to `+dialect.Literal(file))
	require.NoError(t, session.Attach(t.Context(), "o", store.Location{Dir: file}, nil, onDisk))
	require.Equal(t, []string{`{"a":2} 2`}, answer(t, session, `select j, j ->> 'a' from o where j = '{"a":2}'`))
}

func onDisk(_ context.Context, at store.Location) (store.Store, error) {
	return store.Local(vfs.OS, at.Dir), nil
}
