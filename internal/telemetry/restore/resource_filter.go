package restore

import (
	"encoding/json"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rows"
)

// ResourceTest tells whether a row's resource has an attribute with one of some values. It is for one goroutine.
//
// The resource's attributes come first in a row's map, so it mostly needs only their number.
// It takes a row apart only if an inner level hides some attribute.
type ResourceTest struct {
	signal request.Signal
	key    string
	values []string

	counts         vector.Memo[int]
	hides          vector.Memo[bool]
	isKey, isValue vector.Memo[bool]
}

// NewResourceTest takes the values as the tables spell them.
func NewResourceTest(signal request.Signal, key string, values []string) *ResourceTest {
	return &ResourceTest{signal: signal, key: key, values: values}
}

// Over returns the test for the rows of a batch that has the LevelColumns. It is false of a row that is damaged.
func (t *ResourceTest) Over(batch arrow.RecordBatch) func(row int) bool {
	attributes, isMap := vector.Named(batch, rows.AttributesColumn).(*array.Map)
	scopes, own := vector.Named(batch, rows.RestoreScopeColumn), vector.Named(batch, rows.RestoreColumn)
	if !isMap || scopes == nil || own == nil {
		return nil
	}
	countOf, hides := t.counts.Over(scopes, resourceEntriesIn), t.hides.Over(own, hasHiddenEntries)
	isKey := t.isKey.Over(attributes.Keys(), func(key string) bool { return key == t.key })
	isValue := t.isValue.Over(attributes.Items(), func(text string) bool { return slices.Contains(t.values, text) })
	rebuilder := NewRebuilder()
	rebuilder.Use(batch)
	return func(row int) bool {
		if scopes.IsNull(row) || attributes.IsNull(row) {
			return false
		}
		if own.IsValid(row) && hides(row) {
			levels, _ := rebuilder.Levels(t.signal, row)
			at := slices.IndexFunc(levels.Resource, func(a Attribute) bool { return a.Key == t.key })
			return at >= 0 && slices.Contains(t.values, levels.Resource[at].Text)
		}
		first, end := attributes.ValueOffsets(row)
		for at := int(first); at < min(int(first)+countOf(row), int(end)); at++ {
			if isKey(at) {
				return attributes.Items().IsValid(at) && isValue(at)
			}
		}
		return false
	}
}

func resourceEntriesIn(scopeText string) int {
	var cell struct {
		V        int
		Resource string
	}
	if json.Unmarshal([]byte(scopeText), &cell) != nil || cell.V != 1 {
		return 0
	}
	return topLevel(cell.Resource)
}

func hasHiddenEntries(restoreText string) bool {
	_, _, hidden := rows.SplitRestore(restoreText)
	return hidden != ""
}
