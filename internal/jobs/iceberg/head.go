package iceberg

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strconv"

	icetable "github.com/apache/iceberg-go/table"

	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table"
)

// The mirror's own properties. This is version 1 of them, and of the names of its files.
const (
	formatProperty = "lakehouse.mirror-format"
	mirrorFormat   = 1
	// versionProperty is the N of the file's name. Another engine's commit copies it unchanged.
	versionProperty = "lakehouse.metadata-version"
	// These are the last entry of the Delta log that is covered, and its delta.Sum.
	// Each snapshot's summary has the first of them too.
	deltaVersionProperty = "lakehouse.delta-version"
	deltaSumProperty     = "lakehouse.delta-sum"
	// incompleteProperty is in the summary of a snapshot that lacks some files of its Delta version.
	incompleteProperty = "lakehouse.incomplete"
	// These are the current snapshot and schema. In a catalog, whose files have other
	// names, another engine's commit shows in that they are current no longer.
	snapshotProperty = "lakehouse.snapshot-id"
	schemaProperty   = "lakehouse.schema-id"
)

func versionKey(version int64) string {
	return fmt.Sprintf("%sv%d.metadata.json", table.MirrorFolder, version)
}

// Other engines may compress theirs.
var versionName = regexp.MustCompile(`^metadata/v(\d{1,18})(\.gz)?\.metadata\.json(\.gz)?$`)

// versionOf returns the number in the key of a metadata file, or 0 for another key.
func versionOf(key string) int64 {
	match := versionName.FindStringSubmatch(key)
	if match == nil {
		return 0
	}
	version, _ := strconv.ParseInt(match[1], 10, 64) // It has only digits, and few enough.
	return version
}

// head is a version of the mirror.
type head struct {
	icetable.Metadata
	version int64
	object  store.Object // as it was listed
}

func (h *head) number(property string) int64 {
	n, _ := strconv.ParseInt(h.Properties()[property], 10, 64)
	return n
}

func (h *head) status() Status {
	return Status{
		Metadata: h.Location() + "/" + versionKey(h.version), Version: h.version,
		DeltaVersion: h.number(deltaVersionProperty),
	}
}

// newest lists the metadata files. It does not trust the hint: a late write may have moved that back.
func (m *Mirror) newest(ctx context.Context) (newest store.Object, _ error) {
	objects, err := m.folder.ListRange(ctx, store.Range{Prefix: table.MirrorFolder + "v"})
	if errors.Is(err, store.ErrNoRange) {
		objects, err = m.folder.List(ctx, table.MirrorFolder, false)
	}
	for _, object := range objects {
		if versionOf(object.Key) > versionOf(newest.Key) {
			newest = object
		}
	}
	return newest, err
}

// refresh reads the newest version, unless it is the one that we have.
func (m *Mirror) refresh(ctx context.Context) error {
	newest, err := m.newest(ctx)
	if err != nil || m.head != nil && m.head.object == newest {
		return err
	}
	m.head = nil
	version := versionOf(newest.Key)
	if version == 0 {
		return nil
	}
	if newest.Key != versionKey(version) {
		return fmt.Errorf("%w; it wrote %s; %s", errForeignCommit, newest.Key, m.startOver())
	}
	found, err := m.readVersion(ctx, version)
	if err != nil {
		return err
	}
	if err := m.checkOurs(found); err != nil {
		return err
	}
	found.object, m.head = newest, found
	return m.folder.Sync(newest.Key) // Its writer may have died before that.
}

func (m *Mirror) readVersion(ctx context.Context, version int64) (*head, error) {
	data, err := store.Get(ctx, m.folder, versionKey(version))
	if err != nil {
		return nil, err
	}
	metadata, err := icetable.ParseMetadataBytes(data)
	if err != nil {
		return nil, fmt.Errorf("%s cannot be read: %w; %s", m.folder.URL(versionKey(version)), err, m.startOver())
	}
	return &head{Metadata: metadata, version: version}, nil
}

// otherTableError is for metadata that another tool keeps. It is none of our mirror, and we may not begin one.
type otherTableError struct{ url string }

func (e otherTableError) Error() string {
	return e.url + " is Iceberg metadata that Lakehouse did not write, and was left untouched"
}

func (otherTableError) Is(target error) bool { return target == ErrNoMirror }

func (m *Mirror) checkOurs(h *head) error {
	url := m.folder.URL(versionKey(h.version))
	switch {
	case h.number(formatProperty) == 0:
		return otherTableError{url}
	case h.number(formatProperty) > mirrorFormat:
		return fmt.Errorf("%s was written by a newer Lakehouse; upgrade to keep the mirror", url)
	case h.number(versionProperty) != h.version:
		return fmt.Errorf("%w; it wrote %s; %s", errForeignCommit, url, m.startOver())
	case !m.isAt(h.Location()):
		const fault = "the Iceberg mirror names files under %s, but the table is at %s; %s"
		return fmt.Errorf(fault, h.Location(), m.folder.URL(""), m.startOver())
	}
	return nil
}

// commit makes the next version the current one.
func (m *Mirror) commit(ctx context.Context, v *nextVersion) error {
	next := &head{version: 1}
	if m.head != nil {
		next.version = m.head.version + 1
	}
	var err error
	next.Metadata, err = v.build(next.version)
	if err != nil {
		return err
	}
	data, err := json.Marshal(next.Metadata)
	if err != nil {
		return err
	}
	err = m.folder.Create(ctx, versionKey(next.version), store.Bytes(data))
	if errors.Is(err, store.ErrExists) {
		return errOvertaken
	}
	if err != nil {
		return err
	}
	// The name may have been free only because it had expired while we were slow. Then nobody reads it.
	next.object, err = m.newest(ctx)
	if err != nil {
		return err
	}
	if next.object.Key != versionKey(next.version) {
		return errOvertaken
	}
	m.head = next
	return nil
}
