package iceberg

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/iceberg-go"
	icetable "github.com/apache/iceberg-go/table"

	"github.com/otel-lakehouse/lakehouse/internal/foundation/chance"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/delta"
)

// Each version of the metadata lists every kept snapshot, so these bound the cost of a publish.
const (
	keepSnapshots = 24 * time.Hour
	maxSnapshots  = 1500
)

// nextVersion is a version of a mirror while it is being made.
type nextVersion struct {
	mirror   *Mirror
	builder  *icetable.MetadataBuilder
	location string
	schema   *iceberg.Schema
	spec     iceberg.PartitionSpec

	snapshots []icetable.Snapshot    // those that are kept, oldest first
	sequence  int64                  // of the newest snapshot that there has been
	manifests []iceberg.ManifestFile // of the newest kept one
	behind    bool                   // the log has more entries than the next version covers

	appends  *change         // the run of them that is not yet a snapshot, or nil
	withheld map[string]bool // the keys of the live files that have deletion vectors; see deletions.go
}

// newVersion works out the next version, and writes its manifests. Its builder has no changes if the mirror is level.
func (m *Mirror) newVersion(ctx context.Context, how publishing) (v *nextVersion, err error) {
	v = &nextVersion{mirror: m, withheld: map[string]bool{}}
	switch {
	case m.head == nil:
		err = v.begin(ctx)
	case how.afresh:
		err = v.resume()
	default:
		if err := v.resume(); err != nil {
			return nil, err
		}
		if err := v.follow(ctx); err != nil {
			return nil, err
		}
		return v, v.expire(how.keep)
	}
	if err != nil {
		return nil, err
	}
	earlier := len(v.snapshots)
	if err := v.showAfresh(ctx); err != nil {
		return nil, err
	}
	return v, v.dropOldest(earlier)
}

func (v *nextVersion) begin(ctx context.Context) (err error) {
	v.location, err = v.mirror.newLocation()
	if err != nil {
		return err
	}
	v.builder, err = icetable.NewMetadataBuilder(2)
	if err != nil {
		return err
	}
	return errors.Join(v.builder.SetUUID(chance.UUID(ctx)), v.builder.SetLoc(v.location), v.chooseRowReader())
}

func (v *nextVersion) resume() (err error) {
	base := v.mirror.head
	v.location, v.schema, v.spec = base.Location(), base.CurrentSchema(), base.PartitionSpec()
	v.snapshots, v.sequence = slices.Clone(base.Snapshots()), base.LastSequenceNumber()
	// Without the base's location, the builder keeps no list of earlier metadata files, which tidy deletes.
	v.builder, err = icetable.MetadataBuilderFromBase(base.Metadata, "")
	if err != nil || base.Properties()[vectorisedProperty] != "" {
		return err
	}
	return v.chooseRowReader()
}

// vectorisedProperty lets Spark use Iceberg's vectorised reader, which it does for a query without nested columns.
const vectorisedProperty = "read.parquet.vectorization.enabled"

// chooseRowReader suits every version of Iceberg, whoever wrote the files. Before 1.10 the vectorised reader fails on
// DELTA_BINARY_PACKED, which our timestamps have. To write those plainly would make logs a quarter larger.
func (v *nextVersion) chooseRowReader() error {
	return v.builder.SetProperties(iceberg.Properties{vectorisedProperty: "false"})
}

// setColumns gives the mirror a Delta table's columns, but for variants, which format 2 lacks.
func (v *nextVersion) setColumns(metadata delta.Metadata) error {
	columns, err := metadata.Schema()
	if err != nil {
		return err
	}
	isVariant := func(f arrow.Field) bool { return delta.HasVariant(f.Type) }
	columns, err = table.WithFieldIDs(arrow.NewSchema(slices.DeleteFunc(columns.Fields(), isVariant), nil))
	if err != nil {
		return err
	}
	schema, err := icetable.ArrowSchemaToIceberg(columns, false, nil)
	if err != nil {
		return err
	}
	isFirst := v.schema == nil
	if isFirst || !schema.Equals(v.schema) {
		if err := v.setSchema(schema); err != nil {
			return err
		}
	}
	if isFirst {
		return v.setPartitions(metadata.PartitionColumns)
	}
	var partitions []string
	for _, field := range v.spec.Fields() {
		partitions = append(partitions, field.Name)
	}
	if !slices.Equal(partitions, metadata.PartitionColumns) {
		return fmt.Errorf("the table's partition columns have changed; %s", v.mirror.startOver())
	}
	return nil
}

func (v *nextVersion) setSchema(schema *iceberg.Schema) error {
	if err := v.builder.AddSchema(schema); err != nil {
		return err
	}
	if err := v.builder.SetCurrentSchemaID(-1); err != nil {
		return err
	}
	v.schema = v.builder.CurrentSchema()
	// By this, readers find the columns in the files that have no field ids.
	mapping, err := json.Marshal(v.schema.NameMapping())
	if err != nil {
		return err
	}
	return v.builder.SetProperties(iceberg.Properties{
		icetable.DefaultNameMappingKey: string(mapping), schemaProperty: fmt.Sprint(v.schema.ID),
	})
}

func (v *nextVersion) setPartitions(names []string) error {
	var fields []iceberg.PartitionField
	for i, name := range names {
		column, _ := v.schema.FindFieldByName(name)
		if column.Type != iceberg.PrimitiveTypes.Date && column.Type != iceberg.PrimitiveTypes.String {
			return fmt.Errorf("the table is partitioned by %s, and a mirror can be only by dates and strings", name)
		}
		fields = append(fields, iceberg.PartitionField{
			SourceIDs: []int{column.ID}, FieldID: iceberg.PartitionDataIDStart + i,
			Name: name, Transform: iceberg.IdentityTransform{},
		})
	}
	v.spec = iceberg.NewPartitionSpec(fields...)
	return errors.Join(
		v.builder.AddPartitionSpec(&v.spec, true), v.builder.SetDefaultSpecID(-1),
		v.builder.AddSortOrder(new(icetable.UnsortedSortOrder)), v.builder.SetDefaultSortOrderID(-1))
}

// cover notes the last entry of the log that the next version covers. Its sum is 0 if only a checkpoint is left of it.
func (v *nextVersion) cover(version, sum int64) error {
	return v.builder.SetProperties(iceberg.Properties{
		deltaVersionProperty: fmt.Sprint(version), deltaSumProperty: fmt.Sprint(sum),
	})
}

// expire drops the snapshots that were replaced longer ago than keep, or are too many.
func (v *nextVersion) expire(keep time.Duration) error {
	count := max(len(v.snapshots)-maxSnapshots, 0)
	cutoff := time.Now().Add(-keep).UnixMilli()
	for count+1 < len(v.snapshots) && (keep == 0 || v.snapshots[count+1].TimestampMs <= cutoff) {
		count++
	}
	return v.dropOldest(count)
}

func (v *nextVersion) dropOldest(count int) error {
	if count == 0 {
		return nil
	}
	var ids []int64
	for _, snapshot := range v.snapshots[:count] {
		ids = append(ids, snapshot.SnapshotID)
	}
	v.snapshots = v.snapshots[count:]
	return v.builder.RemoveSnapshots(ids, false)
}

func (v *nextVersion) build(version int64) (icetable.Metadata, error) {
	err := v.builder.SetProperties(iceberg.Properties{
		formatProperty: fmt.Sprint(mirrorFormat), versionProperty: fmt.Sprint(version),
		snapshotProperty: fmt.Sprint(v.snapshots[len(v.snapshots)-1].SnapshotID),
		// Iceberg's engines then refuse to expire snapshots or to purge: the files are the Delta table's.
		"gc.enabled": "false",
	})
	if err != nil {
		return nil, err
	}
	return v.builder.Build()
}
