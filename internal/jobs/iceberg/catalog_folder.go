package iceberg

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	icetable "github.com/apache/iceberg-go/table"
	"github.com/google/uuid"

	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table"
)

// Engines and catalogs take all that lies under a table's location for their own. They delete it when the table is
// dropped, or as orphans. So each registration gets a location with nothing in it but the catalog's metadata files:
//
//	TABLE/_delta_log/
//	TABLE/otel_date=…/                             the data files, which manifests name by their whole URLs
//	TABLE/metadata/                                the mirror; in its own files the location is TABLE
//	TABLE/metadata/catalog-<id>/                   the location in the catalog
//	TABLE/metadata/catalog-<id>/metadata/0….json   the catalog's metadata files
//
// A catalog that vends credentials limits them to the location, so for that one the location has to be TABLE.
const catalogFolder = table.MirrorFolder + "catalog-"

// catalogFile matches the key of a catalog's metadata file, with either location.
var catalogFile = regexp.MustCompile(
	`^metadata/(catalog-[0-9a-f]{8}/metadata/)?\d{5,}-[0-9a-f-]{36}(\.gz)?\.metadata\.json$`)

// newRegistration returns an id, and the location that goes with it. They stay the same for an
// hour, so that a catalog that keeps refusing the table does not cost a file for each attempt.
func (c *Catalog) newRegistration(m *Mirror) (id uuid.UUID, location string) {
	hour := time.Now().Truncate(time.Hour).Unix()
	id = uuid.NewSHA1(m.head.TableUUID(), fmt.Appendln(nil, hour, c.Type, c.URI, c.Namespace, c.VendsCredentials))
	if c.VendsCredentials {
		return id, m.head.Location()
	}
	return id, fmt.Sprintf("%s/%s%x", m.head.Location(), catalogFolder, id[:4])
}

// writeFirstCopy stores the metadata file that a registration begins with, and returns its URL.
func (c *Catalog) writeFirstCopy(ctx context.Context, m *Mirror) (string, error) {
	id, location := c.newRegistration(m)
	moved := []icetable.Update{icetable.NewSetLocationUpdate(location)}
	metadata, err := icetable.UpdateTableMetadata(m.head.Metadata, moved, "")
	if err != nil {
		return "", err
	}
	data, err := json.Marshal(metadata)
	if err != nil {
		return "", err
	}
	url := fmt.Sprintf("%s/metadata/00000-%s.metadata.json", location, id)
	err = m.folder.Create(ctx, m.keyOf(url), store.Bytes(data))
	if errors.Is(err, store.ErrExists) { // It is of an earlier version, and the catalog gets the rest afterwards.
		return url, m.folder.Sync(m.keyOf(url))
	}
	return url, err
}

// relocate moves a table that was registered with the other kind of location. It is a commit of
// its own, so that a catalog that lets no table move still gets each snapshot.
func (c *Catalog) relocate(ctx context.Context, m *Mirror, location string) error {
	isWrong := strings.TrimSuffix(location, "/") == m.head.Location()
	if c.VendsCredentials {
		isWrong = strings.HasPrefix(m.keyOf(location), catalogFolder)
	}
	if !isWrong {
		return nil
	}
	_, location = c.newRegistration(m)
	conditions := []icetable.Requirement{icetable.AssertTableUUID(m.head.TableUUID())}
	moved := []icetable.Update{icetable.NewSetLocationUpdate(location)}
	if _, _, err := c.client.CommitTable(ctx, c.nameOf(m), conditions, moved); err != nil {
		return fmt.Errorf("the catalog is level, but did not change the table's location to %s; %s: %w",
			location, m.registerAnew(), err)
	}
	return nil
}

// Tidy deletes the catalog's metadata files that it has left behind, and those of commits that failed.
// Only the catalog knows which file is current: it need not be the newest. So nothing goes unless the catalog answers.
func (c *Catalog) Tidy(ctx context.Context, m *Mirror) error {
	return c.call(ctx, func(ctx context.Context) error {
		// A file that is this old when the catalog is asked can no longer become current.
		cutoff := time.Now().Add(-tidyAge)
		registered, err := c.client.LoadTable(ctx, c.nameOf(m))
		if isAbsent(err) {
			return nil
		}
		if err == nil {
			err = m.refresh(ctx)
		}
		if err != nil || m.head == nil || !catalogFile.MatchString(m.keyOf(registered.MetadataLocation())) {
			return err
		}
		current := m.keyOf(registered.MetadataLocation())
		objects, err := m.folder.List(ctx, path.Dir(current)+"/", false)
		if err != nil {
			return err
		}
		kept := map[string]bool{current: true}
		earlier := slices.Collect(registered.Metadata().PreviousFiles())
		for _, entry := range earlier[max(len(earlier)-keptVersions+1, 0):] {
			kept[m.keyOf(entry.MetadataFile)] = true
		}
		stays := func(o store.Object) bool {
			return kept[o.Key] || o.Modified.After(cutoff) || !catalogFile.MatchString(o.Key)
		}
		_, err = table.DeleteAll(ctx, m.folder, slices.DeleteFunc(objects, stays), nil)
		return err
	})
}
