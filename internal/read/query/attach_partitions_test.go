package query

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table/tabletest"
)

// attachPartitioned attaches a Delta table of one row, whose partition column p has a type and a value in the log.
func attachPartitioned(t *testing.T, session *Session, name, kind, value string) {
	dir := t.TempDir()
	answer(t, session, "copy (select 1::bigint as n) to "+dialect.Literal(filepath.Join(dir, "a.parquet")))
	file, err := os.Stat(filepath.Join(dir, "a.parquet"))
	require.NoError(t, err)
	quoted, _ := json.Marshal(value)
	schema := `{"type":"struct","fields":[{"name":"n","type":"long"},{"name":"p","type":"` + kind + `"}]}`
	const commit = `{"protocol":{"minReaderVersion":1,"minWriterVersion":2}}
{"metaData":{"id":"a","format":{"provider":"parquet"},"schemaString":%q,"partitionColumns":["p"]}}
{"add":{"path":"a.parquet","partitionValues":{"p":%s},"size":%d,"modificationTime":1,"dataChange":true}}
`
	require.NoError(t, os.Mkdir(filepath.Join(dir, "_delta_log"), 0o700))
	log := filepath.Join(dir, "_delta_log", "00000000000000000000.json")
	require.NoError(t, os.WriteFile(log, fmt.Appendf(nil, commit, schema, quoted, file.Size()), 0o600))
	require.NoError(t, session.Attach(t.Context(), name, store.Location{Dir: dir}, nil, onDisk))
}

func TestADeltaTableMayBePartitionedByAnyType(t *testing.T) {
	session := open(t, tabletest.Memory(), Options{})
	for i, c := range []struct{ kind, logged, want string }{
		{"timestamp", "2026-01-01 12:00:00", "2026-01-01 12:00:00+00"},
		{"timestamp", "2026-01-01 12:00:00.000000", "2026-01-01 12:00:00+00"},
		{"timestamp", "1969-12-31 23:59:59.999999", "1969-12-31 23:59:59.999999+00"},
		{"timestamp", "2026-01-01T12:00:00.123456Z", "2026-01-01 12:00:00.123456+00"},
		{"timestamp", "2026-01-01T12:00:00+02:00", "2026-01-01 10:00:00+00"},
		{"timestamp", "9999-12-31 23:59:59", "9999-12-31 23:59:59+00"},
		{"timestamp", "", "<nil>"},
		{"timestamp_ntz", "0001-01-01 00:00:00.5", "0001-01-01 00:00:00.5"},
		{"date", "1969-12-31", "1969-12-31"},
		{"string", "(null)", "(null)"},
		{"string", `\u0061`, `\u0061`},
		{"binary", `\u0000\u00FF\u0061`, `\x00\xFFa`},
		{"binary", "\x01\x02é", `\x01\x02\xC3\xA9`},
		{"binary", "abcd", "abcd"},
		{"boolean", "false", "false"},
		{"byte", "-128", "-128"},
		{"short", "32767", "32767"},
		{"integer", "-7", "-7"},
		{"long", "9007199254740993", "9007199254740993"},
		{"float", "0.1", "0.1"},
		{"float", "-Infinity", "-inf"},
		{"double", "1.0E-5", "1e-05"},
		{"double", "inf", "inf"},
		{"double", "NaN", "nan"},
		{"decimal(5,2)", "-0.05", "-0.05"},
		{"decimal(12,10)", "1E-10", "0.0000000001"},
		{"decimal(38,18)", "99999999999999999999.999999999999999999", "99999999999999999999.999999999999999999"},
		{"decimal(38,18)", "-12345678901234567890.123456789012345677", "-12345678901234567890.123456789012345677"},
	} {
		name := fmt.Sprint("t", i)
		attachPartitioned(t, session, name, c.kind, c.logged)
		require.Equal(t, []string{"1 " + c.want}, answer(t, session, "select n, p::text from "+name), c)
		filter := choose(c.logged == "", "p is null", "p = "+dialect.Literal(c.want))
		require.Equal(t, []string{"1"}, answer(t, session, "select n from "+name+" where "+filter), c)
	}
}
