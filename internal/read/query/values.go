package query

import (
	"fmt"
	"math"
	"time"

	"github.com/duckdb/duckdb-go/v2"
	"github.com/google/uuid"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
)

// plain turns the driver's own types into ones that print as a user expects.
func plain(value any, t *resultType) any {
	if t == nil { // It lies inside JSON.
		return value
	}
	switch v := value.(type) {
	case time.Time:
		return plainTime(v, t.name)
	case []byte:
		if t.name == "UUID" && len(v) == len(uuid.Nil) {
			return uuid.UUID(v)
		}
	case duckdb.Decimal:
		return jsonNumber(v.String())
	case duckdb.Interval:
		return spellInterval(v)
	case duckdb.Union:
		return plain(v.Value, t.fields[v.Tag])
	case duckdb.OrderedMap:
		entries, items := map[string]any{}, v.Values()
		for i, key := range v.Keys() {
			entries[fmt.Sprint(plain(key, t.key))] = plain(items[i], t.value)
		}
		return entries
	case map[string]any:
		for key := range v {
			v[key] = plain(v[key], t.fields[key])
		}
	case []any:
		for i := range v {
			v[i] = plain(v[i], t.value)
		}
	}
	return value
}

// infinities are the times that the driver makes of DuckDB's, which are the largest numbers of their types.
var infinities = map[string]func(sign int64) time.Time{
	"DATE":         func(sign int64) time.Time { return vector.Day(sign * math.MaxInt32).Start() },
	"TIMESTAMP":    func(sign int64) time.Time { return time.UnixMicro(sign * math.MaxInt64) },
	"TIMESTAMPTZ":  func(sign int64) time.Time { return time.UnixMicro(sign * math.MaxInt64) },
	"TIMESTAMP_S":  func(sign int64) time.Time { return time.Unix(sign*math.MaxInt64, 0) },
	"TIMESTAMP_MS": func(sign int64) time.Time { return time.UnixMilli(sign * math.MaxInt64) },
	"TIMESTAMP_NS": func(sign int64) time.Time { return time.Unix(0, sign*math.MaxInt64) },
}

func plainTime(v time.Time, typeName string) any {
	infinity := infinities[typeName]
	switch {
	case infinity != nil && v.Equal(infinity(1)):
		return "infinity"
	case infinity != nil && v.Equal(infinity(-1)):
		return "-infinity"
	case typeName == "DATE":
		return vector.DayOf(v)
	case typeName == "TIME":
		return v.Format("15:04:05.999999")
	case typeName == "TIMETZ":
		return v.Format("15:04:05.999999Z07:00")
	}
	return v
}

type jsonNumber string

func (n jsonNumber) MarshalJSON() ([]byte, error) { return []byte(n), nil }

func spellInterval(v duckdb.Interval) string {
	text := (time.Duration(v.Micros) * time.Microsecond).String()
	if v.Days != 0 {
		text = fmt.Sprintf("%d days %s", v.Days, text)
	}
	if v.Months != 0 {
		text = fmt.Sprintf("%d months %s", v.Months, text)
	}
	return text
}
