package query

import (
	"fmt"
	"strings"
	"time"

	"github.com/duckdb/duckdb-go/v2"
	"github.com/google/uuid"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
)

// plain turns the driver's own types into ones that print as a user expects.
func plain(value any, kind string) any {
	switch v := value.(type) {
	case time.Time:
		if strings.HasPrefix(kind, "DATE") {
			return vector.DayOf(v)
		}
		if kind == "TIME" {
			return v.Format("15:04:05.999999")
		}
	case []byte:
		if kind == "UUID" && len(v) == len(uuid.Nil) {
			return uuid.UUID(v)
		}
	case duckdb.Decimal:
		return jsonNumber(v.String())
	case duckdb.Interval:
		return spellInterval(v)
	case duckdb.OrderedMap:
		entries, items := map[string]any{}, v.Values()
		for i, key := range v.Keys() {
			entries[fmt.Sprint(plain(key, ""))] = plain(items[i], "")
		}
		return entries
	case map[string]any:
		for key := range v {
			v[key] = plain(v[key], "")
		}
	case []any:
		for i := range v {
			v[i] = plain(v[i], strings.TrimSuffix(kind, "[]"))
		}
	}
	return value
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
