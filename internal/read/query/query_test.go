package query

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/read/readtest"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/storage/vfs"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/scanner"
	"github.com/otel-lakehouse/lakehouse/internal/table/tabletest"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/sample"
)

func open(t *testing.T, root store.Store, options Options) *Session {
	session, err := Open(t.Context(), root, options)
	require.NoError(t, err)
	t.Cleanup(session.Close)
	return session
}

// ask returns each row as its values, with spaces between them.
func ask(t *testing.T, session *Session, statement string) (rows []string, _ error) {
	err := session.Run(t.Context(), statement, func([]string) func(...any) error {
		return func(row ...any) error {
			rows = append(rows, strings.TrimSpace(fmt.Sprintln(row...)))
			return nil
		}
	})
	return rows, err
}

func answer(t *testing.T, session *Session, statement string) []string {
	t.Helper()
	rows, err := ask(t, session, statement)
	require.NoError(t, err, statement)
	return rows
}

func TestAPeriodPicksTheSameRecordsWhateverTheSchemaAndTheReader(t *testing.T) {
	for _, signal := range request.Signals {
		shop, root := sample.NewShop(1), store.Local(vfs.OS, t.TempDir())
		shop.Step = time.Second
		began := shop.Now
		r := shop.Next(signal, 600)
		third := shop.Now.Sub(began).Truncate(time.Second) / 3
		period := table.Period{Since: began.Add(third), Until: began.Add(2 * third)}
		var want int
		var at request.Record
		at.Walk(r, func() bool {
			if when := time.UnixMicro(at.EventMicros()); !when.Before(period.Since) && when.Before(period.Until) {
				want++
			}
			return true
		})
		require.True(t, 0 < want && want < r.Records(), "%s: %d of %d", signal, want, r.Records())

		for _, schema := range []string{"otel", "spotflow", "keboola"} {
			readtest.Commit(t, root, table.Delta.Ref(schema), schema, r)
			counted := answer(t, open(t, root, Options{Period: period}), "select count(*) from "+schema)
			require.Equal(t, []string{strconv.Itoa(want)}, counted, "%s of %s", schema, signal)
			snapshot := tabletest.Open(t, root, schema)
			scanned := tabletest.Scan(t, snapshot, scanner.Scan{Files: snapshot.Within(period), Period: period})
			require.Len(t, scanned, want, "%s of %s", schema, signal)
		}
	}
}

func TestValuesComeAsAUserWouldWriteThem(t *testing.T) {
	const id = "550e8400-e29b-41d4-a716-446655440000"
	session := open(t, tabletest.Memory(), Options{})
	for expression, want := range map[string]string{
		"date '2026-01-02', time '03:04:05', timetz '10:00:00+02'":       "2026-01-02 03:04:05 10:00:00+02:00",
		"1.50::decimal(4, 2), interval 36 hour, map{'a': [1]}":           "1.5 36h0m0s map[a:[1]]",
		"'infinity'::date, '-infinity'::timestamptz":                     "infinity -infinity",
		`{'a, "(': date '2026-01-02', b: [time '03:04:05']::time[1]}`:    `map[a, "(:2026-01-02 b:[03:04:05]]`,
		"map{date '2026-01-02': [uuid '" + id + "']}":                    "map[2026-01-02:[" + id + "]]",
		`union_value(a := date '2026-01-02'), '{"a": [{"b": 1}]}'::json`: "2026-01-02 map[a:[map[b:1]]]",
	} {
		require.Equal(t, []string{want}, answer(t, session, "select "+expression))
	}
}

func TestEachStatementSeesTheNewestCommitsAndColumns(t *testing.T) {
	root := tabletest.Memory()
	session := open(t, root, Options{})
	_, err := ask(t, session, "from logs")
	require.ErrorContains(t, err, "does not exist")

	readtest.Commit(t, root, table.Delta.Ref("logs"), "spotflow", sample.NewShop(1).Next(request.Logs, 3))
	require.Equal(t, []string{"3"}, answer(t, session, "select count(*) from logs"))
	answer(t, session, "create view mine as select otel_body from logs")

	readtest.Commit(t, root, table.Delta.Ref("logs"), "otel", sample.NewShop(2).Next(request.Logs, 4))
	require.Equal(t, []string{"7"}, answer(t, session, "select count(*) from mine"))
	require.Equal(t, []string{"7 4"}, answer(t, session, "select count(*), count(otel_timestamp) from logs"))
}

func TestSeveralStatementsGiveTheLastResult(t *testing.T) {
	root := tabletest.Memory()
	readtest.Commit(t, root, table.Delta.Ref("logs"), "otel", sample.NewShop(1).Next(request.Logs, 3))
	session := open(t, root, Options{})
	require.Equal(t, []string{"; 3"}, answer(t, session, `set variable n = 0; -- a comment; with a semicolon
		begin; create table few as from logs where otel_severity_number > getvariable('n'); commit;
		select ';', count(*) from few;`))
	_, err := ask(t, session, "drop table few; selec 1")
	require.ErrorContains(t, err, "syntax error")
	require.Equal(t, []string{"3"}, answer(t, session, "select count(*) from few"), "none of a text with a typo runs")
}

func TestALongResultComesWholeAndInOrder(t *testing.T) {
	session := open(t, tabletest.Memory(), Options{})
	var names []string
	var next int64
	const statement = "select i as rowid, 1 as a, null as a from range(250001) t(i) order by i; -- as it is"
	err := session.Run(t.Context(), statement, func(columns []string) func(...any) error {
		names = columns
		return func(row ...any) error {
			if next++; row[0] != next-1 {
				return fmt.Errorf("row %d is %v", next, row)
			}
			return nil
		}
	})
	require.NoError(t, err)
	require.Equal(t, []string{"rowid", "a", "a"}, names)
	require.EqualValues(t, 250_001, next)
}

func TestAnInterruptedStatementLeavesTheSessionUsable(t *testing.T) {
	root := readtest.NewBucket()
	readtest.Commit(t, root, table.Delta.Ref("logs"), "otel", sample.NewShop(1).Next(request.Logs, 3))
	session := open(t, root, Options{})
	ctx, interrupt := context.WithCancel(t.Context())
	root.BeforeRead(func(ctx context.Context, key string) error {
		if strings.HasSuffix(key, ".parquet") {
			interrupt()
			<-ctx.Done()
		}
		return ctx.Err()
	})
	const statement = "select count(otel_body) from logs where otel_severity_number > 0"
	require.Equal(t, ErrInterrupted, session.Run(ctx, statement, nil))
	root.BeforeRead(nil)
	require.Equal(t, []string{"3"}, answer(t, session, statement))
}

func TestAFileThatCannotBeReadFailsTheStatementByName(t *testing.T) {
	root := tabletest.Memory()
	readtest.Commit(t, root, table.Delta.Ref("logs"), "otel", sample.NewShop(1).Next(request.Logs, 3))
	key := "logs/" + tabletest.Open(t, root, "logs").Files[0].Key
	require.NoError(t, root.Delete(t.Context(), key))
	_, err := ask(t, open(t, root, Options{}), "from logs")
	require.ErrorIs(t, err, store.ErrNotFound)
	require.ErrorContains(t, err, key)
}

func TestMatchingGivesTheRowsThatAScanThenReads(t *testing.T) {
	root := tabletest.Memory()
	tabletest.Append(t, root, "t", event{N: new(int64(1))}, event{N: new(int64(2))})
	tabletest.Append(t, root, "t", event{N: new(int64(3))}, event{}, event{N: new(int64(4))})
	session, snapshot := open(t, root, Options{}), tabletest.Open(t, root, "t")
	rows, err := session.Matching(t.Context(), snapshot, "n % 2 = 0 -- even")
	require.NoError(t, err)
	require.ElementsMatch(t, []string{"2", "4"},
		tabletest.Scan(t, snapshot, scanner.Scan{Files: snapshot.Files, Rows: rows}, "n"))
	for _, condition := range []string{"nonsense > 1", "true); select (1", "true) union all select (5"} {
		_, err = session.Matching(t.Context(), snapshot, condition)
		require.ErrorAs(t, err, new(Mistake), condition)
	}
}

func TestNestedColumnsAreThoseThatDuckDBReadsByItself(t *testing.T) {
	type inner struct {
		Names []string          `json:"names"`
		Tags  map[string]string `json:"tags"`
	}
	type row struct {
		Date  vector.Day `json:"otel_date"`
		Inner *inner     `json:"nested"`
		inner
	}
	dir, full := t.TempDir(), inner{[]string{"a", "a", "b"}, map[string]string{"k": "v"}}
	root, empty := store.Local(vfs.OS, dir), inner{[]string{}, map[string]string{}}
	tabletest.Append(t, root, "t", row{}, row{})
	tabletest.Append(t, root, "t", row{Inner: &empty, inner: empty}, row{Inner: &inner{}})
	tabletest.Append(t, root, "t", slices.Repeat([]row{{}, {Inner: &full, inner: full}, {Inner: &empty}}, 1000)...)
	session := open(t, root, Options{})
	const statement = "select nested::text, names::text, tags['k'], count(*) from %s group by all order by all"
	want := answer(t, session, fmt.Sprintf(statement, "'"+dir+"/t/otel_date=*/*.parquet'"))
	require.Len(t, want, 5)
	require.Equal(t, want, answer(t, session, fmt.Sprintf(statement, "t")))
}

func TestAStatementThatLearnsItsColumnsAsItRunsNamesThemAll(t *testing.T) {
	root := tabletest.Memory()
	tabletest.Append(t, root, "t", event{N: new(int64(1)), Text: new("a")}, event{N: new(int64(2)), Text: new("b")})
	const pivot = "pivot t on s using sum(n) group by id"
	session := open(t, root, Options{})
	for _, statement := range []string{
		pivot, "from (" + pivot + ") limit 5", "with p as (" + pivot + ") from p",
		"select 0 as id, 1 as a, 2 as b where exists (from (" + pivot + "))",
		"from (" + pivot + ") union from (" + pivot + ")",
	} {
		var got []string
		err := session.Run(t.Context(), statement, func(columns []string) func(...any) error {
			got = columns
			return func(row ...any) error {
				got = append(got, fmt.Sprint(row))
				return nil
			}
		})
		require.NoError(t, err, statement)
		require.Equal(t, []string{"id", "a", "b", "[0 1 2]"}, got, statement)
	}

	confined := open(t, root, Options{MostRows: 10})
	_, err := ask(t, confined, pivot)
	require.ErrorContains(t, err, "specify the pivot values explicitly")
	require.Equal(t, []string{"0 1 2"}, answer(t, confined, "pivot t on s in ('a', 'b') using sum(n) group by id"))
}
