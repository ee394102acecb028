package query

import (
	"io"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/storage/vfs"
	"github.com/otel-lakehouse/lakehouse/internal/table/tabletest"
)

// attachCSVs attaches a folder of the files a.csv, b.csv and so on as the table o, in place of any earlier one.
func attachCSVs(t *testing.T, session *Session, options string, files ...string) error {
	dir := t.TempDir()
	for i, content := range files {
		write := func(w io.Writer) error { _, err := io.WriteString(w, content); return err }
		require.NoError(t, store.Local(vfs.OS, dir).Put(t.Context(), string(rune('a'+i))+".csv", write))
	}
	session.attached = nil
	require.NoError(t, session.exec(t.Context(), "drop table if exists o"))
	path, csv, err := session.CutCSVOptions(t.Context(), dir+options)
	require.NoError(t, err)
	location, err := store.Parse(path)
	require.NoError(t, err)
	return session.Attach(t.Context(), "o", location, csv, onDisk)
}

// asText gives the rows of o, with a bar between them.
func asText(t *testing.T, session *Session) string {
	return strings.Join(answer(t, session, "select columns(*)::text from o"), "|")
}

func TestACSVFileGivesEveryRow(t *testing.T) {
	session := open(t, tabletest.Memory(), Options{})
	for file, want := range map[string]string{
		"id,name\n#1,a\n2,b\n3,c\n":                "#1 a|2 b|3 c",
		"id,name\n1,'t Hart\n2,Jones'\n3,c\n":      "1 't Hart|2 Jones'|3 c",
		"id,name\n1,\"a \"\"b\"\", c\"\n2,5\" x\n": `1 a "b", c|2 5" x`,
		"id,name\n1,\"a \\\"b\\\", c\"\n":          `1 a "b", c`,
		"\n\nid,name\n1,a\n\n2,b\n\n":              "1 a|2 b",
		"\uFEFF\r\nfrom,to\r\na,b\r\n":             "a b",
		"id,name\r1,a\r2,b\r":                      "1 a|2 b",
		"1,a\n2,b\n":                               "1 a|2 b",
		"id\n1\n2\n":                               "1|2",
		",n\n0,5\n1,6\n":                           "0 5|1 6",
		"id,name,\n1,a,\n":                         "1 a <nil>",
		"column0,column1\n1,a\n":                   "1 a",
		"value,n,fits\nx,a,b\n":                    "x a b",
		"id,name\n":                                "",
		"":                                         "",

		"zip,version,host,code\n007,1.2.3,10.0.0.1,12\n12,1.10.20,10.0.0.2,C13\n": "007 1.2.3 10.0.0.1 12|" +
			"12 1.10.20 10.0.0.2 C13",
		"id,day\n1,1/2/2026\n2,13/2/2026\n":                    "1 2026-02-01|2 2026-02-13",
		"id,day\n1,1/2/2026\n2,2/13/2026\n":                    "1 2026-01-02|2 2026-02-13",
		"id,day\n1,1/1/2026\n":                                 "1 2026-01-01",
		"id,day\n1,2026/01/02\n":                               "1 2026-01-02",
		"at,iso\n13/2/2026 10:00:00,2026-01-02T10:00:00+01\n":  "2026-02-13 10:00:00 2026-01-02 09:00:00+00",
		"at,iso\n13/2/2026,2026-01-02\n":                       "2026-02-13 2026-01-02 00:00:00",
		"id,at\n1,2026-01-02 10:00:00.5\n2,2026-01-02T11:00\n": "1 2026-01-02 10:00:00.5|2 2026-01-02 11:00:00",
	} {
		require.NoError(t, attachCSVs(t, session, "", file), file)
		require.Equal(t, want, asText(t, session), file)
	}
}

func TestAnErrorInACSVFileNamesTheLineAndTheOptionThatMendsIt(t *testing.T) {
	session := open(t, tabletest.Memory(), Options{})
	for _, c := range []struct{ file, line, option, want string }{
		{"id,name,sum\n1,a,1\n2,b,2\n3,c, d,3\n", "line 4", "?ignore_errors=true", "1 a 1|2 b 2"},
		{"id,name\n\n1,\"a\nb\"\n2,b,c\n3,c\n", "line 5", "?ignore_errors=true", "1 a\nb|3 c"},
		{"id,name,sum\n1,a,1\n#2,b\n3,c,3\n", "line 3", "?null_padding=true", "1 a 1|#2 b <nil>|3 c 3"},
		{"id,name\n1,\"a\n2,b\n", "line 2", "?quote=", `1 "a|2 b`},
		{"id,name\n1,a\r\n2,b\n3,c\r\n", "", "?strict_mode=false", "1 a|2 b|3 c"},
		{"id,name\n1,a\n2,Zo\xeb\n", "line 3", "?encoding=latin-1", "1 a|2 Zoë"},

		{"Orders\n\nid,name\n1,a\n", "line 3", "?skip=2", "1 a"},
		{"Orders,,\n,,\nid,name,sum\n1,a,2\n", "line 1", "?skip=2", "1 a 2"},
		{"Orders,May,\nid,name,sum\n1,a,2\n", "line 1", "?skip=1", "1 a 2"},
		{"id,,sum\n1,a,2\n", "line 1", "?header=true", "1 a 2"},

		{"id,day\n1,1/1/2026\n\n2,1/2/2026\n", "line 4", "?dateformat=%m/%d/%Y", "1 2026-01-01|2 2026-01-02"},
		{"id,day\n1,01.02.2026\n", "line 2", "?dateformat=%d.%m.%Y", "1 2026-02-01"},
		{"id,day\n1,13-02-26\n", "line 2", "?dateformat=%d-%m-%y", "1 2026-02-13"},
		{"id,day\n1,2 Jan 2026\n", "line 2", "?dateformat=%d %b %Y", "1 2026-01-02"},
		{"id,at\n1,1/2/2026 10:00:00\n", "line 2", "?timestampformat=%m/%d/%Y %H:%M:%S", "1 2026-01-02 10:00:00"},
		{"id,at\n1,1/2/2026 10:00\n", "line 2", "?timestampformat=%m/%d/%Y %H:%M", "1 2026-01-02 10:00:00"},
		{"id,day\n1,2026-01-02\n2,never\n", "line 3", "?nullstr=never", "1 2026-01-02|2 <nil>"},

		{"id,sum\n1,95.00\n2,\"1,220.10\"\n", "line 3", "?thousands=,", "1 95.0|2 1220.1"},
		{"id;sum\n1;95,50\n", "line 2", "?decimal_separator=,", "1 95.5"},
		{"id;sum\n1;1.220,10\n2;95,50\n", "line 2", "?thousands=.&decimal_separator=,", "1 1220.1|2 95.5"},
		{"id;sum\n1;1 220,10\n", "line 2", "?thousands=' '&decimal_separator=,", "1 1220.1"},
		{"id;sum\n1;1'220.10\n", "line 2", "?thousands=''''", "1 1220.1"},
		{"id,sum\n1,95\n2,n/a\n", "line 3", "?nullstr=n/a", "1 95|2 <nil>"},
		{"id,sum\n1,95\n2,#DIV/0!\n", "line 3", "?nullstr=#DIV/0!", "1 95|2 <nil>"},
		{"id,sum\n1,$95\n2,($7.25)\n", "line 2", "?types={'sum': 'VARCHAR'}", "1 $95|2 ($7.25)"},
	} {
		err := attachCSVs(t, session, "", c.file)
		require.ErrorContains(t, err, strings.TrimSuffix("a.csv, "+c.line, ", ")+": ", c.file)
		require.ErrorContains(t, err, c.option, c.file)
		require.NotContains(t, err.Error(), "\n")
		require.NoError(t, attachCSVs(t, session, c.option, c.file), c.file)
		require.Equal(t, c.want, asText(t, session), c.file)
	}
}

func TestTheFilesOfAFolderAreReadInOneWay(t *testing.T) {
	session := open(t, tabletest.Memory(), Options{})
	for want, files := range map[string][]string{
		"1 2026-01-02|2 2026-02-13": {"id,day\n1,1/2/2026\n", "id,day\n2,2/13/2026\n"},
		"1 2026-02-13|2 2026-01-02": {"id,day\n1,13/2/2026\n", "ID;Day\n2;2026-01-02\n"},
		"1 95.0|2 7.5":              {"id,sum\n1,95\n", "", "id,sum\n", "sum,id\n7.5,2\n"},
		"1 95.00|2 x1":              {"id,code\n1,95.00\n", "id,code\n2,x1\n"},
		"1 <nil>|2 a":               {"id\n1\n", "id,name\n2,a\n"},
	} {
		require.NoError(t, attachCSVs(t, session, "", files...), files)
		require.Equal(t, want, asText(t, session), files)
	}
	require.NoError(t, attachCSVs(t, session, "", "id,sum\n1,\n", "id,sum\n2,95\n3,100\n"))
	require.Equal(t, []string{"100"}, answer(t, session, "select max(sum) from o"))

	err := attachCSVs(t, session, "", "id,day\n1,13/2/2026\n", "id,day\n2,1/2/2026\n3,2/13/2026\n")
	require.ErrorContains(t, err, `b.csv, line 3: "2/13/2026" in column day is not written like the dates before it`)
	err = attachCSVs(t, session, "", "id,sum\n1,95\n", "id,sum\n2,\"1,220.10\"\n")
	require.ErrorContains(t, err, `b.csv, line 2: "1,220.10" would make column sum text`)
}

func TestOptionsReachDuckDBAsTyped(t *testing.T) {
	session := open(t, tabletest.Memory(), Options{})
	for _, c := range [][3]string{
		{"?sep=&&header=false", "a&b\nc&d\n", "a b|c d"},
		{`?delim=\t&skip=1`, "Orders\n\nfrom\tto\na\tb\n", "a b"},
		{"?date_format='%m/%d/%Y'&nullstr=['-', 'NA']", "day,n\n1/2/2026,-\nNA,1\n", "2026-01-02 <nil>|<nil> 1"},
		{"?all_varchar=true", "day,sum\n1/2/2026,\"1,220.10\"\n", "1/2/2026 1,220.10"},
		{"?types={sum: 'DECIMAL(9, 2)'}&thousands=,", "id,sum\n1,\"1,220.10\"\n", "1 1220.10"},
		{"?auto_detect=false&columns={a: 'INT', b: 'TEXT'}", "1,n/a\n2,3\n", "1 n/a|2 3"},
		{"?names=['a', 'b']&comment=#&quote='", "# note\n1,'x, y'\n", "1 x, y"},
		{"?encoding=utf-16", "\xff\xfea\x00,\x00b\x00\n\x001\x00,\x002\x00\n\x00", "1 2"},
	} {
		require.NoError(t, attachCSVs(t, session, c[0], c[1]), c[0])
		require.Equal(t, c[2], asText(t, session), c[0])
	}
	require.NoError(t, attachCSVs(t, session, "?filename=true&normalize_names=true", "Order Id,n\n1,2\n"))
	require.Equal(t, "a.csv", filepath.Base(answer(t, session, "select filename from o where order_id = 1")[0]))

	err := attachCSVs(t, session, "?dateformat=%d.%m.%Y", "id,day\n1,1/2/2026\n")
	require.ErrorContains(t, err, `line 2: "1/2/2026" would make column day text`)
	err = attachCSVs(t, session, "?types={n: 'INT'}", "id,n\n1,2\n2,x\n")
	require.ErrorContains(t, err, `line 3: Error when converting column "n"`)
}

func TestABucketKeepsItsOwnOptions(t *testing.T) {
	session := open(t, tabletest.Memory(), Options{})
	rest, options, err := session.CutCSVOptions(t.Context(), "s3://shop/o.csv?skip=1&region=eu&sep=;&anonymous=true")
	require.NoError(t, err)
	require.Equal(t, "s3://shop/o.csv?region=eu&anonymous=true", rest)
	require.Equal(t, CSVOptions{"skip": "'1'", "delim": "';'"}, options)

	rest, options, err = session.CutCSVOptions(t.Context(), "why?.csv")
	require.NoError(t, err)
	require.Equal(t, "why?.csv", rest)
	require.Empty(t, options)

	_, _, err = session.CutCSVOptions(t.Context(), "o.csv?skipp=1")
	require.ErrorContains(t, err, "read_csv has no option skipp")
}
