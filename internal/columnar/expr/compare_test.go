package expr

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
)

func knowing(c Column) Facts { return func(string) Column { return c } }

func TestAComparisonSkipsExactlyTheRangesThatHaveNoMatch(t *testing.T) {
	holds := map[Op]func(a, b int64) bool{
		Equal: func(a, b int64) bool { return a == b }, NotEqual: func(a, b int64) bool { return a != b },
		Less: func(a, b int64) bool { return a < b }, LessOrEqual: func(a, b int64) bool { return a <= b },
		Greater: func(a, b int64) bool { return a > b }, GreaterOrEqual: func(a, b int64) bool { return a >= b },
	}
	for op, test := range holds {
		for least := range int64(5) {
			for greatest := least; greatest < 5; greatest++ {
				want := false
				for n := least; n <= greatest; n++ {
					want = want || test(n, 2)
				}
				got := MayMatch(Compare("n", op, int64(2)), knowing(Column{Least: least, Greatest: greatest}))
				require.Equal(t, want, got, "%d to %d %s 2", least, greatest, op)
			}
		}
		require.True(t, MayMatch(Compare("n", op, int64(2)), knowing(Column{})), op)
		require.True(t, MayMatch(Compare("n", op, "2"), knowing(Column{Least: int64(2), Greatest: int64(2)})), op)
		require.True(t, MayMatch(Compare("n", op, math.NaN()), knowing(Column{Least: 1.0, Greatest: 1.0})), op)
		require.False(t, MayMatch(Compare("n", op, int64(2)), knowing(Column{OnlyNulls: true})), op)
	}
}

func TestADateIsItsFirstMoment(t *testing.T) {
	day := knowing(Column{Least: vector.Day(1).Start(), Greatest: vector.Day(1).Start()})
	require.True(t, MayMatch(Compare("d", Equal, vector.Day(1)), day))
	require.False(t, MayMatch(Compare("d", GreaterOrEqual, vector.Day(1).Start().Add(time.Second)), day))
}

func TestFiltersCombine(t *testing.T) {
	facts := knowing(Column{NoNulls: true, Absent: map[string]bool{"a": true}})
	a, b := Compare("id", Equal, "a"), Compare("id", Equal, "b")
	require.True(t, MayMatch(Or(a, b), facts))
	require.True(t, MayMatch(Or(a, nil), facts))
	require.True(t, MayMatch(And(NotNull("id"), nil), facts))
	require.False(t, MayMatch(And(a, b), facts))
	require.False(t, MayMatch(Or(a, IsNull("id")), facts))
	require.False(t, MayMatch(Or(), facts))
	require.Equal(t, map[string][]string{"id": {"a", "b"}}, Sought(And(Or(a, b), Compare("x", Less, "c"))))
}
