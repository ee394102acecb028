package explorer

import (
	"time"

	"github.com/otel-lakehouse/lakehouse/internal/read/analysis"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/attribute"
)

// object is one of JSON.
type object = map[string]any

func millis(t time.Time) float64 { return float64(t.UnixMicro()) / 1000 }

func length(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }

func shownSteps(s analysis.Steps) object {
	return object{"first": millis(s.First), "length": length(s.Length), "count": s.Count}
}

func shownSample(s analysis.Sample) object { return object{"taken": s.Taken, "of": s.Of} }

// shownAttributes keeps their order, which an object would not.
func shownAttributes(all attribute.List) [][2]string {
	pairs := make([][2]string, len(all))
	for i, a := range all {
		pairs[i] = [2]string{a.Key, a.Value}
	}
	return pairs
}

// each returns a list that is never null.
func each[T any](items []T, show func(T) object) []object {
	shown := make([]object, len(items))
	for i, item := range items {
		shown[i] = show(item)
	}
	return shown
}

func first[T any](items []T, count int) []T { return items[:min(len(items), count)] }
