package table

import (
	"fmt"
	"hash/fnv"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
)

// A field's id is a hash of its path. Delta, too, knows a column only by its name. So writers need not
// agree on ids: two that add different columns at once cannot give them the same one, and a file that
// was written before the commit that adds its column is right whichever commit wins.
//
// The ids are stored in files, so this function of the path must never change.
func fieldID(path string) int {
	const least, count = 10_000, 1 << 30 // They lie above Iceberg's partition fields, and below its reserved ones.
	hash := fnv.New64a()
	_, _ = hash.Write([]byte(strings.ToLower(path)))
	return least + int(hash.Sum64()%(count-1))
}

// fieldIDKey is the name under which arrow-go and iceberg-go look for an id in a field's metadata.
const fieldIDKey = "PARQUET:field_id"

// WithFieldIDs gives each column an id, and so each member, element, key and value inside it.
// It fails if two get the same, which happens to about one in 200,000 tables of 100 fields.
func WithFieldIDs(schema *arrow.Schema) (*arrow.Schema, error) {
	n := numbering{paths: map[int]string{}}
	return arrow.NewSchema(n.members("", schema.Fields()), nil), n.clash
}

type numbering struct {
	paths map[int]string // by id
	clash error
}

func (n *numbering) members(parent string, fields []arrow.Field) []arrow.Field {
	for i, field := range fields {
		fields[i] = n.field(parent+strconv.Quote(field.Name), field)
	}
	return fields
}

func (n *numbering) field(path string, field arrow.Field) arrow.Field {
	id := fieldID(path)
	if other, taken := n.paths[id]; taken {
		n.clash = fmt.Errorf("the columns %s and %s get the same field id; give one of them another name", other, path)
	}
	n.paths[id] = path
	metadata := field.Metadata.ToMap()
	metadata[fieldIDKey] = strconv.Itoa(id)
	field.Metadata = arrow.MetadataFrom(metadata)
	switch t := field.Type.(type) {
	case *arrow.MapType:
		field.Type = arrow.MapOfFields(n.field(path+".key", t.KeyField()), n.field(path+".value", t.ItemField()))
	case *arrow.ListType:
		field.Type = arrow.ListOfField(n.field(path+".element", t.ElemField()))
	case *arrow.StructType:
		field.Type = arrow.StructOf(n.members(path+".", t.Fields())...)
	}
	return field
}
