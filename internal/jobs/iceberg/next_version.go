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

// draft is the next version of a mirror, while it is being made.
type draft struct {
	mirror   *Mirror
	builder  *icetable.MetadataBuilder
	location string
	schema   *iceberg.Schema
	spec     iceberg.PartitionSpec

	snapshots []icetable.Snapshot    // those that are kept, oldest first
	sequence  int64                  // of the newest snapshot that there has been
	manifests []iceberg.ManifestFile // of the newest kept one
	behind    bool                   // the log has more entries than the draft covers

	appends  *change         // the run of them that is not yet a snapshot, or nil
	withheld map[string]bool // the keys of the live files that have deletion vectors; see deletions.go
}

// newDraft works out the next version, and writes its manifests. Its builder has no changes if the mirror is level.
func (m *Mirror) newDraft(ctx context.Context, how publishing) (d *draft, err error) {
	d = &draft{mirror: m, withheld: map[string]bool{}}
	switch {
	case m.head == nil:
		err = d.begin(ctx)
	case how.afresh:
		err = d.resume()
	default:
		if err := d.resume(); err != nil {
			return nil, err
		}
		if err := d.follow(ctx); err != nil {
			return nil, err
		}
		return d, d.expire(how.keep)
	}
	if err != nil {
		return nil, err
	}
	earlier := len(d.snapshots)
	if err := d.showAfresh(ctx); err != nil {
		return nil, err
	}
	return d, d.dropOldest(earlier)
}

func (d *draft) begin(ctx context.Context) (err error) {
	d.location, err = d.mirror.newLocation()
	if err != nil {
		return err
	}
	d.builder, err = icetable.NewMetadataBuilder(2)
	if err != nil {
		return err
	}
	return errors.Join(d.builder.SetUUID(chance.UUID(ctx)), d.builder.SetLoc(d.location), d.chooseRowReader())
}

func (d *draft) resume() (err error) {
	base := d.mirror.head
	d.location, d.schema, d.spec = base.Location(), base.CurrentSchema(), base.PartitionSpec()
	d.snapshots, d.sequence = slices.Clone(base.Snapshots()), base.LastSequenceNumber()
	// Without the base's location, the builder keeps no list of earlier metadata files, which tidy deletes.
	d.builder, err = icetable.MetadataBuilderFromBase(base.Metadata, "")
	if err != nil || base.Properties()[vectorisedProperty] != "" {
		return err
	}
	return d.chooseRowReader()
}

// vectorisedProperty lets Spark use Iceberg's vectorised reader, which it does for a query without nested columns.
const vectorisedProperty = "read.parquet.vectorization.enabled"

// chooseRowReader suits every version of Iceberg, whoever wrote the files. Before 1.10 the vectorised reader fails on
// DELTA_BINARY_PACKED, which our timestamps have. To write those plainly would make logs a quarter larger.
func (d *draft) chooseRowReader() error {
	return d.builder.SetProperties(iceberg.Properties{vectorisedProperty: "false"})
}

// setColumns gives the mirror a Delta table's columns, but for variants, which format 2 lacks.
func (d *draft) setColumns(metadata delta.Metadata) error {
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
	isFirst := d.schema == nil
	if isFirst || !schema.Equals(d.schema) {
		if err := d.setSchema(schema); err != nil {
			return err
		}
	}
	if isFirst {
		return d.setPartitions(metadata.PartitionColumns)
	}
	var partitions []string
	for _, field := range d.spec.Fields() {
		partitions = append(partitions, field.Name)
	}
	if !slices.Equal(partitions, metadata.PartitionColumns) {
		return fmt.Errorf("the table's partition columns have changed; %s", d.mirror.startOver())
	}
	return nil
}

func (d *draft) setSchema(schema *iceberg.Schema) error {
	if err := d.builder.AddSchema(schema); err != nil {
		return err
	}
	if err := d.builder.SetCurrentSchemaID(-1); err != nil {
		return err
	}
	d.schema = d.builder.CurrentSchema()
	// By this, readers find the columns in the files that have no field ids.
	mapping, err := json.Marshal(d.schema.NameMapping())
	if err != nil {
		return err
	}
	return d.builder.SetProperties(iceberg.Properties{
		icetable.DefaultNameMappingKey: string(mapping), schemaProperty: fmt.Sprint(d.schema.ID),
	})
}

func (d *draft) setPartitions(names []string) error {
	var fields []iceberg.PartitionField
	for i, name := range names {
		column, _ := d.schema.FindFieldByName(name)
		if column.Type != iceberg.PrimitiveTypes.Date && column.Type != iceberg.PrimitiveTypes.String {
			return fmt.Errorf("the table is partitioned by %s, and a mirror can be only by dates and strings", name)
		}
		fields = append(fields, iceberg.PartitionField{
			SourceIDs: []int{column.ID}, FieldID: iceberg.PartitionDataIDStart + i,
			Name: name, Transform: iceberg.IdentityTransform{},
		})
	}
	d.spec = iceberg.NewPartitionSpec(fields...)
	return errors.Join(
		d.builder.AddPartitionSpec(&d.spec, true), d.builder.SetDefaultSpecID(-1),
		d.builder.AddSortOrder(new(icetable.UnsortedSortOrder)), d.builder.SetDefaultSortOrderID(-1))
}

// cover notes the last entry of the log that the draft covers. Its sum is 0 if only a checkpoint is left of it.
func (d *draft) cover(version, sum int64) error {
	return d.builder.SetProperties(iceberg.Properties{
		deltaVersionProperty: fmt.Sprint(version), deltaSumProperty: fmt.Sprint(sum),
	})
}

// expire drops the snapshots that were replaced longer ago than keep, or are too many.
func (d *draft) expire(keep time.Duration) error {
	count := max(len(d.snapshots)-maxSnapshots, 0)
	cutoff := time.Now().Add(-keep).UnixMilli()
	for count+1 < len(d.snapshots) && (keep == 0 || d.snapshots[count+1].TimestampMs <= cutoff) {
		count++
	}
	return d.dropOldest(count)
}

func (d *draft) dropOldest(count int) error {
	if count == 0 {
		return nil
	}
	var ids []int64
	for _, snapshot := range d.snapshots[:count] {
		ids = append(ids, snapshot.SnapshotID)
	}
	d.snapshots = d.snapshots[count:]
	return d.builder.RemoveSnapshots(ids, false)
}

func (d *draft) build(version int64) (icetable.Metadata, error) {
	err := d.builder.SetProperties(iceberg.Properties{
		formatProperty: fmt.Sprint(mirrorFormat), versionProperty: fmt.Sprint(version),
		snapshotProperty: fmt.Sprint(d.snapshots[len(d.snapshots)-1].SnapshotID),
		// Iceberg's engines then refuse to expire snapshots or to purge: the files are the Delta table's.
		"gc.enabled": "false",
	})
	if err != nil {
		return nil, err
	}
	return d.builder.Build()
}
