package logql

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"text/template"
	"time"
	_ "time/tzdata" // A container may have no rules of time zones.
)

// timeFunctions go by UTC, whatever the server's own zone is.
func (f *formatter) timeFunctions() template.FuncMap {
	unixIn := func(unit func(time.Time) int64) func(time.Time) string {
		return func(t time.Time) string { return strconv.FormatInt(unit(t), 10) }
	}
	return template.FuncMap{
		"__timestamp__": func() time.Time { return f.entry.Time.UTC() },
		"now":           func() time.Time { return time.Now().UTC() },
		"date":          formatDate, "toDateInZone": f.parseDate, "unixToTime": fromUnix,
		"toDate":          func(layout, text string) (time.Time, error) { return f.parseDate(layout, "UTC", text) },
		"unixEpoch":       unixIn(time.Time.Unix),
		"unixEpochMillis": unixIn(time.Time.UnixMilli),
		"unixEpochNanos":  unixIn(time.Time.UnixNano),
	}
}

// formatDate takes a time, or Unix seconds.
func formatDate(layout string, date any) string {
	t, isTime := date.(time.Time)
	if !isTime {
		t = time.Unix(toInt(date), 0)
	}
	return t.UTC().Format(layout)
}

// isZoneName holds for the names in the database of time zones, and not for the other files that lie among them.
var isZoneName = regexp.MustCompile(`^[A-Z][\w+-]{1,30}(/[A-Z][\w+-]{1,30}){0,2}$`).MatchString

// parseDate gives the zero time for a text that does not fit the layout.
func (f *formatter) parseDate(layout, zone, text string) (time.Time, error) {
	if zone == "Local" || zone == "" {
		zone = "UTC"
	}
	if f.zones[zone] == nil && isZoneName(zone) {
		if found, err := time.LoadLocation(zone); err == nil {
			f.zones[zone] = found
		}
	}
	if f.zones[zone] == nil {
		return time.Time{}, fmt.Errorf("there is no time zone %.50q", zone)
	}
	t, _ := time.ParseInLocation(layout, text, f.zones[zone])
	return t, nil
}

// fromUnix tells the unit by the number of digits: 5 for days, 10 for seconds, and up to 19 for nanoseconds.
func fromUnix(text string) (time.Time, error) {
	number, err := strconv.ParseInt(text, 10, 64)
	switch digits := len(text); {
	case err != nil:
	case digits == 5:
		return time.Unix(number*24*60*60, 0).UTC(), nil
	case digits == 10 || digits == 13 || digits == 16 || digits == 19:
		perSecond := int64(math.Pow10(digits - 10))
		return time.Unix(number/perSecond, number%perSecond*(1e9/perSecond)).UTC(), nil
	}
	return time.Time{}, fmt.Errorf("%.50q is no Unix time of 5, 10, 13, 16 or 19 digits", text)
}
