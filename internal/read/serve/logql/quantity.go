package logql

import (
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/prometheus/common/model"
)

// quantity is a way to read a number from a text.
type quantity func(string) (float64, error)

func readNumber(text string) (float64, error) { return strconv.ParseFloat(text, 64) }

// readLiteral is readNumber for a query, which may also have a whole number in hexadecimal.
func readLiteral(text string) (float64, error) {
	if digits, isHex := strings.CutPrefix(strings.ToLower(text), "0x"); isHex {
		number, err := strconv.ParseUint(digits, 16, 64)
		return float64(number), err
	}
	return readNumber(text)
}

// parseDuration reads one as Go writes it, or as Prometheus does.
func parseDuration(text string) (time.Duration, error) {
	if d, err := time.ParseDuration(text); err == nil {
		return d, nil
	}
	d, err := model.ParseDuration(text)
	return time.Duration(d), err
}

func readSeconds(text string) (float64, error) {
	d, err := parseDuration(text)
	return d.Seconds(), err
}

func readBytes(text string) (float64, error) {
	bytes, err := humanize.ParseBytes(text)
	return float64(bytes), err
}
