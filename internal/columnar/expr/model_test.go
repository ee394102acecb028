package expr

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/index"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/needle"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
)

type row struct {
	N     *int64            `json:"n"`
	Text  *string           `json:"text"`
	Map   map[string]string `json:"map"`
	Items []string          `json:"items"`
}

func (r row) values() []string { return slices.Collect(maps.Values(r.Map)) }

type generator struct{ *rand.Rand }

func (g generator) word() string { return []string{"", "a", "ab", "b", "é"}[g.IntN(5)] }

func (g generator) rows() []row {
	rows := make([]row, 1+g.IntN(6))
	for i := range rows {
		if g.IntN(3) > 0 {
			rows[i].N = new(g.Int64N(5))
		}
		if g.IntN(3) > 0 {
			rows[i].Text = new(g.word())
		}
		if g.IntN(3) > 0 {
			rows[i].Map = map[string]string{g.word(): g.word(), "k": g.word()}
			rows[i].Items = []string{g.word(), g.word()}[:g.IntN(3)]
		}
	}
	return rows
}

// modelled is a condition, beside what it should mean for one row.
type modelled struct {
	Expr
	holds func(row) bool
	text  string
}

func compares[T int64 | string](op Op, cell *T, value T) bool {
	return cell != nil && map[Op]bool{
		Equal: *cell == value, NotEqual: *cell != value, Less: *cell < value, LessOrEqual: *cell <= value,
		Greater: *cell > value, GreaterOrEqual: *cell >= value,
	}[op]
}

func (g generator) leaf() modelled {
	op := []Op{Equal, NotEqual, Less, LessOrEqual, Greater, GreaterOrEqual}[g.IntN(6)]
	n, a, b := g.Int64N(5), g.word(), g.word()
	hasA, isB := func(s string) bool { return strings.Contains(s, a) }, func(s string) bool { return s == b }
	hasB := func(s string) bool { return b == "" || s == b }
	isEven := func(batch arrow.RecordBatch) RowTest {
		return func(i int) bool { n, isSet := vector.Int(vector.Named(batch, "n"), i); return isSet && n%2 == 0 }
	}
	kinds := []modelled{
		{nil, func(row) bool { return true }, "nil"},
		{Compare("n", op, n), func(r row) bool { return compares(op, r.N, n) }, "number"},
		{Compare("text", op, a), func(r row) bool { return compares(op, r.Text, a) }, "string"},
		{Compare("n", op, a), func(row) bool { return false }, "another type"},
		{IsNull("text"), func(r row) bool { return r.Text == nil }, "null"},
		{IsNull("absent"), func(row) bool { return true }, "absent"},
		{NotNull("n"), func(r row) bool { return r.N != nil }, "not null"},
		{In("text", a, b), func(r row) bool { return r.Text != nil && (*r.Text == a || *r.Text == b) }, "in"},
		{Text("text", hasA), func(r row) bool { return r.Text != nil && hasA(*r.Text) }, "text"},
		{SomeEntry("map", isB, hasA), func(r row) bool { v, has := r.Map[b]; return has && hasA(v) }, "entry"},
		{SomeItem("items", hasA), func(r row) bool { return slices.ContainsFunc(r.Items, hasA) }, "item"},
		{Search("text", needle.Exactly(a)), func(r row) bool { return r.Text != nil && hasA(*r.Text) }, "search"},
		{Search("items", needle.Word(b)), func(r row) bool { return slices.ContainsFunc(r.Items, hasB) }, "word"},
		{Search("map", needle.Word(b)), func(r row) bool { return slices.ContainsFunc(r.values(), hasB) }, "value"},
		{
			And(MentionsEntry("map", b, a), SomeEntry("map", isB, func(s string) bool { return s == a })),
			func(r row) bool { v, has := r.Map[b]; return has && v == a }, "mentioned entry",
		},
		{Rows([]string{"n"}, isEven), func(r row) bool { return r.N != nil && *r.N%2 == 0 }, "rows"},
	}
	leaf := kinds[g.IntN(len(kinds))]
	leaf.text = fmt.Sprintf("%s(%s %d %q %q)", leaf.text, op, n, a, b)
	return leaf
}

func (g generator) tree(depth int) modelled {
	if depth == 0 {
		return g.leaf()
	}
	a, b := g.tree(g.IntN(depth)), g.tree(g.IntN(depth))
	both := "(" + a.text + ", " + b.text + ")"
	return []modelled{
		{And(a.Expr, b.Expr), func(r row) bool { return a.holds(r) && b.holds(r) }, "and" + both},
		{Or(a.Expr, b.Expr), func(r row) bool { return a.holds(r) || b.holds(r) }, "or" + both},
		{Not(a.Expr), func(r row) bool { return !a.holds(r) }, "not " + a.text},
	}[g.IntN(3)]
}

// batchOf has only the named columns. Its texts are in a dictionary, or plain.
func batchOf(rows []row, columns []string, inDictionary bool) arrow.RecordBatch {
	var structs vector.Structs[row]
	texts := array.NewBuilder(memory.DefaultAllocator, vector.String)
	if inDictionary {
		shared := &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int32, ValueType: vector.String}
		texts = array.NewBuilder(memory.DefaultAllocator, shared)
	}
	for _, r := range rows {
		if structs.Add(&r); r.Text == nil {
			texts.AppendNull()
		} else if dictionary, ok := texts.(*array.BinaryDictionaryBuilder); ok {
			_ = dictionary.AppendString(*r.Text)
		} else {
			texts.(*array.StringBuilder).Append(*r.Text)
		}
	}
	whole := vector.WithColumn(structs.Take(), "text", texts.NewArray())
	var fields []arrow.Field
	var arrays []arrow.Array
	for i, field := range whole.Schema().Fields() {
		if slices.Contains(columns, field.Name) {
			fields, arrays = append(fields, field), append(arrays, whole.Column(i))
		}
	}
	return array.NewRecordBatch(arrow.NewSchema(fields, nil), arrays, whole.NumRows())
}

func factsAbout[T int64 | string](rows []row, cell func(row) *T) Column {
	var values []T
	for _, r := range rows {
		if cell(r) != nil {
			values = append(values, *cell(r))
		}
	}
	c := Column{NoNulls: len(values) == len(rows), OnlyNulls: len(values) == 0, Absent: map[string]bool{}}
	if len(values) > 0 {
		c.Least, c.Greatest = slices.Min(values), slices.Max(values)
	}
	c.Absent["ab"] = !slices.ContainsFunc(values, func(v T) bool { return any(v) == "ab" })
	return c
}

func indexOf(t *testing.T, rows []row) *index.Answers {
	columns := index.Columns{Main: []string{"text", "map"}, Other: []string{"items"}}
	group := index.NewGroup(columns, index.MostGroupTerms)
	group.Add(batchOf(rows, columns.All(), false), vector.Sequence(nil, len(rows)))
	var builder index.Builder
	var pages bytes.Buffer
	builder.Add(group)
	layout, err := builder.Write(&pages, columns)
	require.NoError(t, err)
	layout.Inline = pages.Bytes()
	return &index.Answers{Layout: layout}
}

func TestAConditionAgreesWithAPlainModelAndPrunesNoMatch(t *testing.T) {
	pruned := 0
	for seed := range uint64(3000) {
		g := generator{rand.New(rand.NewPCG(seed, 0))}
		condition := g.tree(g.IntN(4))
		for range 3 { // What it remembers of one batch must not leak into the next.
			rows, want := g.rows(), []int32{}
			for i, r := range rows {
				if condition.holds(r) {
					want = append(want, int32(i))
				}
			}
			batch := batchOf(rows, Columns(condition.Expr), g.IntN(2) == 0)
			got := Select(condition.Expr, batch, vector.Sequence(nil, len(rows)))
			require.Equal(t, want, got, "seed %d: %s", seed, condition.text)
			require.Equal(t, condition.holds(rows[0]), Over(condition.Expr, batch)(0), "seed %d", seed)
			sieve, rest := Split(condition.Expr)
			sifted := Select(sieve, batch, vector.Sequence(nil, len(rows)))
			require.Equal(t, want, Select(rest, batch, sifted), "seed %d", seed)

			facts := map[string]Column{
				"n":    factsAbout(rows, func(r row) *int64 { return r.N }),
				"text": factsAbout(rows, func(r row) *string { return r.Text }),
			}
			answers := indexOf(t, rows)
			factsOf := func(name string) Column {
				known := facts[name]
				known.Lacks = answers.Lacks(0, name)
				return known
			}
			if !MayMatch(Hint(condition.Expr), factsOf) {
				require.Empty(t, want, "seed %d: %s", seed, condition.text)
				pruned++
			}
		}
	}
	require.Greater(t, pruned, 300)
}

func TestEachEntryOfADictionaryIsTestedOnce(t *testing.T) {
	calls, rows := 0, slices.Repeat([]row{{Text: new("a")}, {Text: new("b")}, {}}, 100)
	condition := Text("text", func(s string) bool { calls++; return s == "a" })
	batch := batchOf(rows, Columns(condition), true)
	for range 2 {
		require.Len(t, Select(condition, batch, vector.Sequence(nil, len(rows))), 100)
	}
	require.Equal(t, 2, calls)
}
