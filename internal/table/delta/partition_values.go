package delta

import (
	"encoding/hex"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// AppendPartitionValue adds a value, as the protocol's "Partition Value Serialization" spells it, to a column.
// The text must not be empty, which stands for a null of any type.
func AppendPartitionValue(column array.Builder, text string) error {
	switch column := column.(type) {
	case *array.StringBuilder:
		column.Append(text)
	case *array.BinaryBuilder:
		column.Append(partitionBytes(text))
	case *array.TimestampBuilder:
		at, err := ParsePartitionTime(text)
		if err != nil {
			return err
		}
		column.Append(arrow.Timestamp(at.UnixMicro()))
	default: // Arrow spells numbers, dates and booleans as Delta does.
		return column.AppendValueFromString(text)
	}
	return nil
}

// ParsePartitionTime reads a timestamp. The log does not say in which zone a time without one was written, so that
// counts as UTC, as it does for delta-rs.
func ParsePartitionTime(text string) (time.Time, error) {
	for _, layout := range []string{"2006-01-02T15:04:05", time.RFC3339} { // Each takes a fraction, too.
		if at, err := time.Parse(layout, strings.Replace(text, " ", "T", 1)); err == nil {
			return at.UTC().Truncate(time.Microsecond), nil
		}
	}
	return time.Time{}, fmt.Errorf("%q is not a timestamp", text)
}

var isEscapedBytes = regexp.MustCompile(`^(\\u00[[:xdigit:]]{2})+$`).MatchString

// partitionBytes reads the protocol's "escaped binary values". For Spark, the escapes are those of the log's JSON,
// and the text is the bytes. delta-rs escapes each byte within the text.
func partitionBytes(text string) []byte {
	if !isEscapedBytes(text) {
		return []byte(text)
	}
	data, _ := hex.DecodeString(strings.ReplaceAll(text, `\u00`, "")) // The pattern leaves only pairs of digits.
	return data
}
