package analysis

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/records"
)

// Steps cuts a period into parts of one length. They begin at round times, so the first and the last may reach
// beyond the period.
type Steps struct {
	First  time.Time
	Length time.Duration
	Count  int
}

// mostSteps bounds the memory of whatever is counted by time.
const mostSteps = 1500

// CheckPeriod refuses one whose length or steps cannot be counted in nanoseconds.
func CheckPeriod(period table.Period) error {
	if period.Since.Unix() < 0 || period.Until.Year() > 2200 {
		return errors.New("the time range must lie between the years 1970 and 2200")
	}
	return nil
}

// StepsOf takes a period that has both its ends, and passes CheckPeriod.
func StepsOf(period table.Period, length time.Duration) (Steps, error) {
	first := time.Unix(0, period.Since.UnixNano()-period.Since.UnixNano()%int64(length))
	count := (period.Until.Sub(first) - 1) / length
	if count >= mostSteps {
		return Steps{}, fmt.Errorf("the period has more than %d steps of %v; choose a longer step", mostSteps, length)
	}
	return Steps{first, length, int(count) + 1}, nil
}

// OneStep is all of a period.
func OneStep(period table.Period) Steps {
	return Steps{period.Since, period.Until.Sub(period.Since), 1}
}

var roundLengths = []time.Duration{
	time.Millisecond, 10 * time.Millisecond, 100 * time.Millisecond, time.Second, 2 * time.Second, 5 * time.Second,
	10 * time.Second, 15 * time.Second, 30 * time.Second, time.Minute, 2 * time.Minute, 5 * time.Minute,
	10 * time.Minute, 15 * time.Minute, 30 * time.Minute, time.Hour, 2 * time.Hour, 3 * time.Hour, 6 * time.Hour,
	12 * time.Hour,
}

// RoundSteps returns the shortest of a round length of which a period has about so many at most.
func RoundSteps(period table.Period, most int) Steps {
	const day = 24 * time.Hour
	least := period.Until.Sub(period.Since) / time.Duration(most)
	length := (least + day - 1) / day * day
	if at := slices.IndexFunc(roundLengths, func(l time.Duration) bool { return l >= least }); at >= 0 {
		length = roundLengths[at]
	}
	steps, _ := StepsOf(period, length)
	return steps
}

// Start returns when a step begins.
func (s Steps) Start(step int) time.Time { return s.First.Add(time.Duration(step) * s.Length) }

// Within returns how much of a step lies in a period.
func (s Steps) Within(period table.Period, step int) time.Duration {
	return records.Earlier(s.Start(step+1), period.Until).Sub(records.Later(s.Start(step), period.Since))
}

// Of returns the step of a time, or else the nearest.
func (s Steps) Of(t time.Time) int {
	return int(min(max(t.Sub(s.First)/s.Length, 0), time.Duration(s.Count-1)))
}
