package stored

import (
	"net/http"

	"github.com/prometheus/prometheus/storage"

	"github.com/otel-lakehouse/lakehouse/internal/read/serve/api"
)

// mostVisits bounds how often a function looks at the samples of one series, over all its windows.
// The engine cannot be stopped during that, and this many take it a few seconds.
const mostVisits = 2e9

// CheckVisits refuses a function that would look at so many samples of one series.
func CheckVisits(function string, samples float64) error {
	if function == "quantile_over_time" { // It sorts them.
		samples *= 64
	}
	if samples <= mostVisits {
		return nil
	}
	const message = "the query has too many windows of too many samples; " +
		"choose a longer step, or a shorter window or range"
	return &api.Error{Status: http.StatusUnprocessableEntity, Message: message}
}

// checkWindows is that check for a stored series of so many samples.
func checkWindows(hints *storage.SelectHints, count int) error {
	if hints.Range == 0 || hints.Step == 0 {
		return nil
	}
	windowsOfEach := min(hints.Range, hints.End-hints.Start-hints.Range+hints.Step) / hints.Step
	return CheckVisits(hints.Func, float64(windowsOfEach)*float64(count))
}
