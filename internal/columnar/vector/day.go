package vector

import "time"

// Day is a date, as days since 1970-01-01.
type Day int32

// DayOf returns the UTC date of a time.
func DayOf(t time.Time) Day { return Day(t.Truncate(24*time.Hour).Unix() / 86400) }

// ParseDay reads YYYY-MM-DD.
func ParseDay(text string) (Day, error) {
	t, err := time.Parse(time.DateOnly, text)
	return DayOf(t), err
}

// Start returns the day's first moment.
func (d Day) Start() time.Time { return time.Unix(int64(d)*86400, 0).UTC() }

func (d Day) String() string { return d.Start().Format(time.DateOnly) }

// MarshalText writes YYYY-MM-DD.
func (d Day) MarshalText() ([]byte, error) { return []byte(d.String()), nil }
