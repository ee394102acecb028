package datafile

import (
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
)

// leaves returns the Parquet columns that must be read for the wanted ones.
func (r *Reader) leaves(want *arrow.Schema) []int {
	leaves := wantedLeaves(r.arrow.Manifest.Fields, want.Fields())
	if len(leaves) == 0 {
		return wantedLeaves(r.arrow.Manifest.Fields[:1], nil) // any column tells the rows
	}
	return leaves
}

func fieldNamed(fields []arrow.Field, name string) int {
	if at := slices.IndexFunc(fields, func(f arrow.Field) bool { return f.Name == name }); at >= 0 {
		return at
	}
	return slices.IndexFunc(fields, func(f arrow.Field) bool { return strings.EqualFold(f.Name, name) })
}

// wantedLeaves returns the Parquet columns under the wanted fields, or under all if want is nil.
func wantedLeaves(fields []pqarrow.SchemaField, want []arrow.Field) []int {
	var leaves []int
	for _, field := range fields {
		var inside []arrow.Field
		if want != nil {
			at := fieldNamed(want, field.Field.Name)
			if at < 0 {
				continue
			}
			if members, ok := want[at].Type.(*arrow.StructType); ok {
				inside = withMaps(members.Fields(), field.Children)
			}
		}
		if field.IsLeaf() {
			leaves = append(leaves, field.ColIndex)
		} else {
			leaves = append(leaves, wantedLeaves(field.Children, inside)...)
		}
	}
	return leaves
}

// withMaps adds to a struct's wanted members those that have a map. For a map that is not read, arrow-go
// leaves empty stand-ins in the struct, and the columns after them would get the wrong dictionaries.
func withMaps(want []arrow.Field, members []pqarrow.SchemaField) []arrow.Field {
	for _, member := range members {
		if hasMap(member) && fieldNamed(want, member.Field.Name) < 0 {
			want = append(want, *member.Field)
		}
	}
	return want
}

func hasMap(field pqarrow.SchemaField) bool {
	return field.Field.Type.ID() == arrow.MAP || slices.ContainsFunc(field.Children, hasMap)
}

// topLevel returns nil if the file has no such column.
func (r *Reader) topLevel(name string) *pqarrow.SchemaField {
	if at := storedNamed(r.arrow.Manifest.Fields, name); at >= 0 {
		return &r.arrow.Manifest.Fields[at]
	}
	return nil
}

// storedNamed is fieldNamed for a file's own fields.
func storedNamed(fields []pqarrow.SchemaField, name string) int {
	if at := slices.IndexFunc(fields, func(f pqarrow.SchemaField) bool { return f.Field.Name == name }); at >= 0 {
		return at
	}
	return slices.IndexFunc(fields, func(f pqarrow.SchemaField) bool { return strings.EqualFold(f.Field.Name, name) })
}
