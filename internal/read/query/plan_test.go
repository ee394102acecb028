package query

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/needle/needletest"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/read/readtest"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/storage/vfs"
	"github.com/otel-lakehouse/lakehouse/internal/table/tabletest"
)

type event struct {
	ID    int64             `json:"id"`
	Date  vector.Day        `json:"otel_date" role:"event_date"`
	Time  *time.Time        `json:"ts" role:"event_time"`
	N     *int64            `json:"n"`
	X     *float64          `json:"x"`
	Text  *string           `json:"s"`
	Trace *string           `json:"trace" role:"trace_id"`
	Tags  map[string]string `json:"tags"`
}

var (
	newYear = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	// Each list has values that lie close together, and those on which an order or a spelling could go wrong.
	integers = []int64{math.MinInt64, -1, 0, 1, 2, 3, 1 << 53, 1<<53 + 1, math.MaxInt64}
	doubles  = []float64{math.Inf(-1), -1.5, math.Copysign(0, -1), 0, 0.1, 2, 1e300, math.Inf(1), math.NaN()}
	texts    = []string{"", "10", "9", "A", "a", "a\x00b", "b", longText + "a", longText + "b", "É", "é", "😀"}
	longText = strings.Repeat("m", 80)
	offsets  = []time.Duration{-1, 0, 1, 999, 1001, 43_200e6, 86_400e6 - 1, 86_400e6, 2 * 86_400e6} // in microseconds
)

func timeAt(offset time.Duration) time.Time { return newYear.Add(offset * time.Microsecond) }

// near returns a function that picks among two neighbouring values and null, so that a file's bounds are narrow.
func near[T any](random *rand.Rand, values []T) func() *T {
	first := random.IntN(len(values) - 1)
	choices := []*T{&values[first], &values[first+1], nil}
	choices = needletest.OneOf(random, choices, choices[:2], choices[:1], choices[1:2], choices[2:])
	return func() *T { return needletest.OneOf(random, choices...) }
}

func appendRandomFiles(t *testing.T, random *rand.Rand, root store.Store) {
	for file := range 24 {
		offset, n, x := near(random, offsets), near(random, integers), near(random, doubles)
		text, trace := near(random, texts), near(random, texts)
		events := make([]event, 4)
		for i := range events {
			e := event{N: n(), X: x(), Text: text(), Trace: trace()}
			e.ID, e.Date = int64(10*file+i), vector.DayOf(newYear)
			if at := offset(); at != nil {
				e.Time, e.Date = new(timeAt(*at)), vector.DayOf(timeAt(*at))
			}
			e.Tags = map[string]string{"k": needletest.OneOf(random, texts...)}
			events[i] = e
		}
		tabletest.Append(t, root, "t", events...)
	}
}

// writer makes up SQL.
type writer struct{ *rand.Rand }

func (w writer) of(choices ...string) string { return needletest.OneOf(w.Rand, choices...) }

// mostly prefers the first choice, which is one that can prune.
func (w writer) mostly(first string, others ...string) string { return w.of(first, w.of(others...)) }

// operands returns an expression on a column, and a way to get constants to compare it with.
func (w writer) operands() (string, func() string) {
	switch w.IntN(4) {
	case 0:
		return w.mostly("n", "n::double", "n::hugeint + 1", "coalesce(n, 1)"), func() string {
			return fmt.Sprint("(", needletest.OneOf(w.Rand, integers...), w.of("", "", "", ".5", "::double"), ")")
		}
	case 1:
		return w.of("x", "x", "x", "-x"), func() string {
			return fmt.Sprintf("'%v'::double", needletest.OneOf(w.Rand, doubles...))
		}
	case 2:
		return w.mostly("s", "trace", "trace", "trace", "(s collate nocase)", "lower(s)", "tags['k']"), func() string {
			literal := strings.ReplaceAll("'"+needletest.OneOf(w.Rand, texts...)+"'", "\x00", "' || chr(0) || '")
			return "(" + literal + ")"
		}
	}
	return w.mostly("ts", "otel_date", "ts::date", "ts::timestamp", "date_trunc('day', ts)", "otel_date::timestamptz"),
		func() string {
			moment := timeAt(needletest.OneOf(w.Rand, offsets...)).Format("'2006-01-02 15:04:05.000000'")
			return w.of("timestamptz ", "timestamptz ", "timestamp ", "date ") + moment
		}
}

func (w writer) condition(depth int) string {
	if depth > 0 && w.IntN(3) > 0 {
		return w.of("(", "(", "(", "not (") + w.condition(depth-1) + w.of(" and ", " or ") + w.condition(depth-1) + ")"
	}
	column, constant := w.operands()
	op := w.of(" = ", " <> ", " < ", " <= ", " > ", " >= ", " is distinct from ", " is not distinct from ")
	return w.of(
		column+op+constant(), column+op+constant(), constant()+op+column,
		column+w.of(" is null", " is not null"),
		column+w.of("", " not")+" between "+constant()+" and "+constant(),
		column+w.of("", " not")+" in ("+constant()+", "+constant()+w.of("", ", null")+")",
		"s like "+w.of("'a%'", "'m%'", "'%b'", "'é'"),
	)
}

// statement puts conditions where a filter may move to the table, and where it must not.
func (w writer) statement() string {
	return strings.NewReplacer("$1", w.condition(w.IntN(3)), "$2", w.condition(w.IntN(2))).Replace(w.mostly(
		"select id from $T where $1", "select * from $T where $1",
		"select id from $T where $1 union all select id from $T where $2",
		"select id from $T where $1 union all select count(*) from $T",
		"select id from (from $T order by id limit 40) where $1",
		"select id, total from (select *, count(*) over () as total from $T) where $1",
		"select id from (select * replace (n // 2 as n, trace as s, s as trace) from $T) where $1",
		"select a, id from (select id + 1 as a from $T where $2) left join $T on a = id and $1",
		"select a, id from (select id + 1 as a from $T) left join $T on a = id where $1",
		"with c as materialized (from $T) select id from c where $1 and id not in (select id from c where $2)",
		"select count(*) filter ($1), sum(id) from $T where $2",
	)) + " order by all"
}

func TestPruningNeverChangesAnAnswer(t *testing.T) {
	random, dir := rand.New(rand.NewPCG(1, 0)), t.TempDir()
	root := store.Local(vfs.OS, dir)
	appendRandomFiles(t, random, root)
	session := open(t, root, Options{})
	// DuckDB reads the copy by itself.
	answer(t, session, fmt.Sprintf(`create table copy as select id, otel_date, ts, n, x, s, trace, tags
		from read_parquet('%s/t/otel_date=*/*.parquet', hive_partitioning = true)`, dir))
	pruned := 0
	statements := tries(200)
	for i := range statements {
		if i == statements*3/4 {
			answer(t, session, "set TimeZone = 'Asia/Kolkata'")
		}
		statement := writer{random}.statement()
		want := answer(t, session, strings.ReplaceAll(statement, "$T", "copy"))
		require.Equal(t, want, answer(t, session, strings.ReplaceAll(statement, "$T", "t")), statement)
		pruned += len(session.current.filters)
	}
	require.Greater(t, pruned, statements/5)
}

func TestAStatementReadsOnlyTheFilesThatItsFiltersAllow(t *testing.T) {
	root, today := readtest.NewBucket(), time.Now().UTC()
	for age := range int64(10) {
		at := today.AddDate(0, 0, -int(age))
		name := fmt.Sprint("name-", age)
		tabletest.Append(t, root, "t", event{Date: vector.DayOf(at), Time: &at, N: &age, Text: &name})
	}
	session := open(t, root, Options{})
	answer(t, session, "create macro is_young(n) as n < 2")
	day := "date '" + today.Format(time.DateOnly) + "'"
	for statement, files := range map[string]int{
		"describe t":             0,
		"select count(*) from t": 0,
		"select otel_date, count(*) from t group by 1":                    0,
		"from t where otel_date = " + day:                                 1,
		"from t where ts::date = " + day:                                  1,
		"from t where ts > now() - interval 36 hours":                     2,
		"from t where ts >= " + day + " - 2":                              3,
		"from t where n between 3 and 5":                                  3,
		"from t where n > 3 and n < 5":                                    1,
		"from t where n in (1, 3, 5, 7, 9, 11, 13) or s = 'name-2'":       6,
		"from t where s like 'name-2%'":                                   1,
		"from t where n = 1 and s <> '/dev/sda1'":                         1,
		"summarize select n from t where n = 1":                           1,
		"explain analyze from t where n = 1":                              1,
		"from t where is_young(n)":                                        2,
		"from t where x is not null":                                      0,
		"with young as (from t where n = 0) from young join t using (n)":  1,
		"create temp table kept as from t where n = 1":                    1,
		"copy (from t where n = 1) to '" + t.TempDir() + "/one.csv'":      1,
		"select (select max(s) from t where n = 1), s from t where n = 2": 2,
		"select n from t where tags['k'] = 'v' and otel_date >= " + day:   1,
	} {
		root.FilesRead()
		answer(t, session, statement)
		assert.Equal(t, files, root.FilesRead(), statement)
	}
}

func TestAStatementWhosePlanIsHiddenIsRightAndSaysThatItReadsAll(t *testing.T) {
	root, told := readtest.NewBucket(), 0
	tabletest.Append(t, root, "t", event{N: new(int64(1)), Text: new("a")}, event{N: new(int64(2)), Text: new("b")})
	session := open(t, root, Options{Unfiltered: func() { told++ }})
	require.Equal(t, []string{"1"}, answer(t, session, "select count(*) from t where n = 1"))
	require.Zero(t, told)
	require.Equal(t, []string{"0 1 2"}, answer(t, session, "pivot (from t where n > 0) on s using sum(n) group by id"))
	require.Equal(t, 1, told)
}

func TestTheSessionsOwnWorkDoesNotShow(t *testing.T) {
	root := readtest.NewBucket()
	tabletest.Append(t, root, "t", event{})
	session := open(t, root, Options{})
	require.Equal(t, []string{"1"}, answer(t, session, "begin; from t; rollback; select count(*) from t"))
	require.Equal(t, []string{"t"}, answer(t, session, "show tables"))
}

// tries returns how many random cases to try. The quick suite takes a quarter.
func tries(all int) int {
	if testing.Short() {
		return all / 4
	}
	return all
}
