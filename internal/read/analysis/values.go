package analysis

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/table/scanner"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/records"
)

// valueCounts counts the values of each attribute in a sample of records, which lie on two sides.
// A value that is too long to be worth reading is left out, and so is any new one once there are too many.
// Those that are frequent have been seen by then.
type valueCounts struct {
	records.Table
	byKey  map[string]*keyCounts
	values int
}

type keyCounts struct {
	// having counts the records that have the key.
	having  [2]int64
	byValue map[string]*[2]int64
}

const (
	longestValue                          = 256
	mostKeys, mostValuesOfKey, mostValues = 2000, 5000, 100_000
)

func newValueCounts(t records.Table) *valueCounts {
	return &valueCounts{Table: t, byKey: map[string]*keyCounts{}}
}

func (c *valueCounts) add(side int, key, value string) error {
	ofKey, size := c.byKey[key], 0
	if ofKey == nil {
		if len(c.byKey) == mostKeys || len(key) > longestValue {
			return nil
		}
		ofKey, size = &keyCounts{byValue: map[string]*[2]int64{}}, len(key)
		c.byKey[strings.Clone(key)] = ofKey
	}
	ofKey.having[side]++
	counts := ofKey.byValue[value]
	if counts == nil {
		// Each key keeps room for a few, whatever the ids of other keys have taken.
		const perValue, few = 64, 20
		known := len(ofKey.byValue)
		if len(value) > longestValue || known == mostValuesOfKey || c.values >= mostValues && known >= few {
			return nil
		}
		counts, size = &[2]int64{}, size+perValue+len(value)
		ofKey.byValue[strings.Clone(value)] = counts
		c.values++
	}
	counts[side]++
	if size == 0 {
		return nil
	}
	return c.Hold(size)
}

// read counts the attributes of a scan's rows on one side. Further fields count as attributes of their names.
func (c *valueCounts) read(
	ctx context.Context, scan scanner.Scan, side int, more map[string]records.Field[string],
) error {
	attributes := c.Attributes()
	columns := slices.Clone(attributes.Columns)
	for _, field := range more {
		columns = append(columns, field.Columns...)
	}
	scan.Columns = c.Only(columns)
	return c.EachBatch(ctx, scan, func(batch arrow.RecordBatch, live []int32) (err error) {
		attributesOf, fields := attributes.Over(batch), map[string]func(int) string{}
		for key, field := range more {
			fields[key] = field.Over(batch)
		}
		for i := 0; i < len(live) && err == nil; i++ {
			for _, a := range attributesOf(int(live[i])) {
				if fields[a.Key] == nil {
					err = cmp.Or(err, c.add(side, a.Key, a.Value))
				}
			}
			for key, valueOf := range fields {
				if value := valueOf(int(live[i])); value != "" {
					err = cmp.Or(err, c.add(side, key, value))
				}
			}
		}
		return err
	})
}
