package delta

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/otel-lakehouse/lakehouse/internal/foundation/chance"
	"github.com/otel-lakehouse/lakehouse/internal/table/role"
)

// NewMetadata describes a new table that has no columns yet.
func NewMetadata(ctx context.Context, partitionColumns []string, properties map[string]string) Metadata {
	return Metadata{
		ID: chance.UUID(ctx).String(), Format: Format{Provider: "parquet"}, CreatedTime: new(time.Now().UnixMilli()),
		SchemaString: `{"type":"struct","fields":[]}`, PartitionColumns: partitionColumns, Configuration: properties,
	}.withRequiredMaps()
}

func (m Metadata) withRequiredMaps() Metadata {
	m.Configuration = orNone(m.Configuration)
	m.Format.Options = orNone(m.Format.Options)
	return m
}

// WithProperty returns the metadata with a table property set.
func (m Metadata) WithProperty(name, value string) Metadata {
	m.Configuration = maps.Clone(m.Configuration)
	m = m.withRequiredMaps()
	m.Configuration[name] = value
	return m
}

// ColumnError says that a column cannot be written as it is configured.
type ColumnError struct{ Column, Table, Wanted string }

func (e ColumnError) Error() string {
	return fmt.Sprintf("column %s is %s in the table but %s in the settings; choose another column name",
		e.Column, e.Table, e.Wanted)
}

// CheckColumns reports a wanted column that the table has with another type or
// letter case, and returns the wanted columns that it lacks.
func CheckColumns(have, want *arrow.Schema) (missing []arrow.Field, _ error) {
	fields := have.Fields()
	for _, wanted := range want.Fields() {
		at := slices.IndexFunc(fields, func(f arrow.Field) bool { return strings.EqualFold(f.Name, wanted.Name) })
		switch {
		case at < 0:
			missing = append(missing, wanted)
		case fields[at].Name != wanted.Name:
			return nil, ColumnError{wanted.Name, "spelled " + fields[at].Name, wanted.Name}
		case TypeName(fields[at].Type) != TypeName(wanted.Type):
			return nil, ColumnError{wanted.Name, TypeName(fields[at].Type), TypeName(wanted.Type)}
		}
	}
	return missing, nil
}

// WithColumns returns the metadata with the wanted columns and origins that it lacks, or nil if it has them all.
// An origin that it has stays, or else writers with different settings would change it at every commit.
// What other engines put in the schema stays as it is.
func (m Metadata) WithColumns(want *arrow.Schema) (*Metadata, error) { return m.widen(want, false) }

// WithExactColumns is WithColumns, except that the wanted origins replace any others.
func (m Metadata) WithExactColumns(want *arrow.Schema) (*Metadata, error) { return m.widen(want, true) }

func (m Metadata) widen(want *arrow.Schema, replaceOrigins bool) (*Metadata, error) {
	have, err := m.Schema()
	if err != nil {
		return nil, err
	}
	var schema struct {
		Type   string            `json:"type"`
		Fields []json.RawMessage `json:"fields"`
	}
	if err := json.Unmarshal([]byte(m.SchemaString), &schema); err != nil {
		return nil, err
	}
	for _, raw := range schema.Fields {
		var field schemaField
		if json.Unmarshal(raw, &field) == nil && !field.Nullable && !slices.Contains(m.PartitionColumns, field.Name) {
			return nil, FeatureError{"invariants (column " + field.Name + " is NOT NULL)"}
		}
	}
	missing, err := CheckColumns(have, want)
	if err != nil {
		return nil, err
	}
	changed := len(missing) > 0
	for i, field := range role.WithOrigins(have, want).Fields() {
		stored, wanted := role.Origin(have.Field(i)), role.Origin(field)
		if stored != wanted && (stored == "" || replaceOrigins) {
			schema.Fields[i], changed = setOrigin(schema.Fields[i], wanted), true
		}
	}
	if !changed {
		return nil, nil
	}
	for _, field := range missing {
		schema.Fields = append(schema.Fields, encodeField(field))
	}
	text, err := json.Marshal(schema)
	m.SchemaString = string(text)
	return new(m.withRequiredMaps()), err
}

// setOrigin changes a field that has been parsed before, and so cannot fail. The rest of it keeps its spelling.
func setOrigin(field json.RawMessage, origin string) json.RawMessage {
	var members, metadata map[string]json.RawMessage
	_ = json.Unmarshal(field, &members)
	_ = json.Unmarshal(members["metadata"], &metadata)
	metadata = orNone(metadata)
	metadata[role.OriginKey], _ = json.Marshal(origin)
	members["metadata"], _ = json.Marshal(metadata)
	field, _ = json.Marshal(members)
	return field
}
