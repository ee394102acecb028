package logql

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

// A window's result must not depend on the windows before it, or on the order in which its samples came.
// The interop tests compare the results themselves with SQL.
func TestASlidingWindowGivesWhatEachWindowDoesAlone(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	results := func(r *Range, samples []Sample) map[int]float64 {
		series, byStep := r.NewSeries(), map[int]float64{}
		for _, s := range samples {
			series.Add(s)
		}
		series.Finish(func(step int, value float64) { byStep[step] = value })
		return byStep
	}
	for _, function := range []string{
		"rate(", "sum_over_time(", "avg_over_time(", "min_over_time(", "max_over_time(", "first_over_time(",
		"last_over_time(", "stddev_over_time(", "stdvar_over_time(", "quantile_over_time(0.3,", "rate_counter(",
	} {
		r := onlyRange(t, function+"{} | unwrap n [1m])")
		for range 100 {
			const steps, every = 12, 10
			window, all := 1+random.Int64N(60), []Sample(nil)
			stepFrom := func(at int64) int32 { return int32(min((at+every-1)/every, steps)) }
			for range random.IntN(60) {
				at := random.Int64N(steps * every)
				if span := (Span{stepFrom(at), stepFrom(at + window)}); span.Enters < span.Leaves {
					all = append(all, Sample{span, at, 1 + random.Int64N(3), float64(random.IntN(9))})
				}
			}
			want := map[int]float64{}
			for step := range int32(steps) {
				var inside []Sample
				for _, s := range slices.Backward(all) {
					for i := int64(0); i < s.Logs && s.Enters <= step && step < s.Leaves; i++ {
						inside = append(inside, Sample{Span{0, 1}, s.Time, 1, s.Value})
					}
				}
				if inside != nil {
					want[int(step)] = results(r, inside)[0]
				}
			}
			require.InDeltaMapValues(t, want, results(r, all), 1e-9, function)
		}
	}
}

func TestASeriesKeepsLittleOfManyValues(t *testing.T) {
	for _, function := range []string{"stddev_over_time(", "last_over_time(", "quantile_over_time(0.5,"} {
		series := onlyRange(t, function+"{} | unwrap n [1m])").NewSeries()
		for i := range 100_000 {
			series.Add(Sample{Span{0, 1}, int64(i), 1, float64(i % 100)})
		}
		require.Less(t, series.Size(), 16<<10, function)
	}
}
