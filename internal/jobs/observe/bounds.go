package observe

import (
	"cmp"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/delta"
)

// WithoutBounds returns the edit that takes the bounds of some watched tables' files out of rawactions and
// actionsnapshots. Bounds are values of rows, and so must go when those rows are erased. The counts stay.
func WithoutBounds(urls []string) table.Edit {
	edit := func(batch arrow.RecordBatch) (_ arrow.RecordBatch, changed bool) {
		watched := cmp.Or(vector.Named(batch, "data_path"), vector.Named(batch, "path"))
		isChosen := func(row int) bool { return slices.Contains(urls, vector.Text(watched, row)) }
		for _, name := range []string{"add", "remove", "add_file"} {
			actions, _ := vector.Named(batch, name).(*array.Struct)
			if actions == nil {
				continue
			}
			if edited := actionsWithoutBounds(actions, isChosen); edited != nil {
				batch, changed = vector.WithColumn(batch, name, edited), true
			}
		}
		return batch, changed
	}
	return func(table.File) table.EditBatch { return edit }
}

// actionsWithoutBounds returns nil if none of the chosen rows has bounds.
func actionsWithoutBounds(actions *array.Struct, isChosen func(row int) bool) arrow.Array {
	kind := actions.DataType().(*arrow.StructType)
	at, hasStats := kind.FieldIdx("stats")
	if !hasStats {
		return nil
	}
	stored, edited := actions.Field(at), array.NewStringBuilder(memory.DefaultAllocator)
	var changed bool
	for row := range actions.Len() {
		text := vector.Text(stored, row)
		if isChosen(row) {
			without := delta.WithoutBounds(text)
			text, changed = without, changed || without != text
		}
		if stored.IsNull(row) {
			edited.AppendNull()
		} else {
			edited.Append(text)
		}
	}
	if !changed {
		return nil
	}
	fields, members := kind.Fields(), slices.Clone(actions.Data().Children())
	fields[at].Type, members[at] = vector.String, edited.NewArray().Data()
	// A scan's arrays begin at the start of their buffers, so the new member lines up with the others.
	return array.MakeFromData(
		array.NewData(arrow.StructOf(fields...), actions.Len(), actions.Data().Buffers(), members, actions.NullN(), 0))
}
