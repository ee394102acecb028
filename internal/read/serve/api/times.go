package api

import (
	"errors"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/common/model"
)

// mostSeconds is about the most that a Duration holds, and so the latest time that OTLP can give.
const mostSeconds = math.MaxInt64/1e9 - 1

var errOutOfRange = errors.New("out of range")

// parseSeconds reads a number of seconds, to the millisecond.
func parseSeconds(text string) (time.Duration, error) {
	seconds, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return 0, err
	}
	if math.IsNaN(seconds) || math.Abs(seconds) > mostSeconds {
		return 0, errOutOfRange
	}
	return time.Duration(math.Round(seconds*1e3)) * time.Millisecond, nil
}

// ParseDuration reads a number of seconds, or a duration as Prometheus or Go writes it.
func ParseDuration(text string) (time.Duration, error) {
	if d, err := parseSeconds(text); err == nil {
		return d, nil
	}
	if d, err := model.ParseDuration(text); err == nil {
		return time.Duration(d), nil
	}
	return time.ParseDuration(text)
}

// ParseRFC3339 also takes a space for the zone's plus sign. That is how it arrives if a client does not escape it.
func ParseRFC3339(text string) (time.Time, error) {
	t, err := time.Parse(time.RFC3339Nano, strings.Replace(text, " ", "+", 1))
	if err == nil && math.Abs(float64(t.Unix())) > mostSeconds {
		return time.Time{}, errOutOfRange
	}
	return t, err
}

// ParseTime reads Unix seconds or an RFC 3339 time.
func ParseTime(text string) (time.Time, error) {
	if d, err := parseSeconds(text); err == nil {
		return time.Unix(0, int64(d)), nil
	}
	return ParseRFC3339(text)
}
