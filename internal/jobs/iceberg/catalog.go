package iceberg

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/apache/iceberg-go/catalog"
	_ "github.com/apache/iceberg-go/catalog/glue"  // type: glue
	_ "github.com/apache/iceberg-go/catalog/rest"  // type: rest
	_ "github.com/apache/iceberg-go/io/gocloud/s3" // Glue's client reads and writes the metadata itself.
	icetable "github.com/apache/iceberg-go/table"
)

// Catalog keeps mirrors registered in an Iceberg REST catalog, or in Glue. It is for one goroutine.
type Catalog struct {
	Type, URI string
	// Namespace may have several levels, with dots between them.
	Namespace  string
	Properties map[string]string

	client client // nil until it has connected
}

// updateLimit is the longest that a catalog may take over one table.
const updateLimit = time.Minute

type client interface {
	catalog.Catalog
	RegisterTable(ctx context.Context, name icetable.Identifier, metadataLocation string) (*icetable.Table, error)
}

// Update registers a mirror, or gives the catalog its newer snapshots. It does nothing if there is no mirror yet.
// Its error holds no credentials.
func (c *Catalog) Update(ctx context.Context, m *Mirror) error {
	ctx, cancel := context.WithTimeout(ctx, updateLimit)
	defer cancel()
	err := raceRetries.Do(ctx, func() error { return c.update(ctx, m) })
	if err == nil {
		return nil
	}
	text := withoutSecrets(err.Error(), c.Properties)
	if errors.Is(err, ErrForeignCommit) {
		return fmt.Errorf("%w%s", ErrForeignCommit, strings.TrimPrefix(text, ErrForeignCommit.Error()))
	}
	c.Close() // A token may have run out.
	return errors.New(text)
}

// Close lets go of the connections.
func (c *Catalog) Close() {
	if closer, ok := c.client.(io.Closer); ok {
		_ = closer.Close()
	}
	c.client = nil
}

func (c *Catalog) update(ctx context.Context, m *Mirror) error {
	if err := c.connect(ctx); err != nil {
		return fmt.Errorf("connecting to the catalog: %w", err)
	}
	name := append(strings.Split(c.Namespace, "."), m.ref.Folder)
	// The catalog is read first, so that the mirror cannot seem to be behind it.
	registered, loadErr := c.client.LoadTable(ctx, name)
	if err := m.refresh(ctx); err != nil || m.head == nil {
		return err
	}
	var err error
	switch {
	case errors.Is(loadErr, catalog.ErrNoSuchTable), errors.Is(loadErr, catalog.ErrNoSuchNamespace):
		err = c.register(ctx, name, m)
	case loadErr != nil:
		err = loadErr
	default:
		err = c.bringLevel(ctx, name, &head{Metadata: registered.Metadata()}, m.head)
	}
	if errors.Is(err, icetable.ErrCommitFailed) || errors.Is(err, catalog.ErrTableAlreadyExists) {
		return fmt.Errorf("%w: %w", errOvertaken, err)
	}
	if err != nil {
		return err
	}
	return m.pin(ctx)
}

func (c *Catalog) connect(ctx context.Context) error {
	if c.client != nil {
		return nil
	}
	loaded, err := catalog.Load(ctx, "lakehouse", c.clientProperties())
	if err == nil {
		c.client = loaded.(client)
	}
	return err
}

func (c *Catalog) clientProperties() map[string]string {
	properties := map[string]string{}
	maps.Copy(properties, c.Properties)
	properties["type"], properties["uri"] = strings.ToLower(c.Type), c.URI
	if properties["type"] != "glue" {
		return properties
	}
	if c.URI != "" {
		properties["glue.endpoint"] = c.URI
	}
	// Glue's client reads metadata with Glue's region and key, but writes it with only those of S3.
	shared := []string{"region"}
	if properties["s3.access-key-id"] == "" {
		shared = append(shared, "access-key-id", "secret-access-key", "session-token")
	}
	for _, name := range shared {
		if value := properties["glue."+name]; value != "" && properties["s3."+name] == "" {
			properties["s3."+name] = value
		}
	}
	return properties
}

func (c *Catalog) register(ctx context.Context, name icetable.Identifier, m *Mirror) error {
	namespace := name[:len(name)-1]
	for level := range namespace {
		exists, err := c.client.CheckNamespaceExists(ctx, namespace[:level+1])
		if err == nil && !exists {
			err = c.client.CreateNamespace(ctx, namespace[:level+1], nil)
		}
		if err != nil && !errors.Is(err, catalog.ErrNamespaceAlreadyExists) {
			return fmt.Errorf("namespace %s: %w", c.Namespace, err)
		}
	}
	// A catalog would number the fields anew if it created the table. It keeps them when it registers one.
	_, err := c.client.RegisterTable(ctx, name, m.head.status().Metadata)
	return err
}

// bringLevel commits to the catalog what its copy lacks, on the condition that the copy is as it was read.
func (c *Catalog) bringLevel(ctx context.Context, name icetable.Identifier, theirs, ours *head) error {
	advice := fmt.Sprintf("drop %s from the catalog, without purging it, to have it registered anew",
		strings.Join(name, "."))
	if theirs.TableUUID() != ours.TableUUID() {
		return fmt.Errorf("the catalog has another table of this name; choose another namespace, or %s", advice)
	}
	if hasForeignCommit(theirs) {
		return fmt.Errorf("%w in the catalog; %s", ErrForeignCommit, advice)
	}
	if theirs.number(versionProperty) >= ours.version {
		return nil
	}
	conditions := []icetable.Requirement{
		icetable.AssertTableUUID(ours.TableUUID()), icetable.AssertCurrentSchemaID(theirs.CurrentSchema().ID),
		icetable.AssertRefSnapshotID(icetable.MainBranch, &theirs.CurrentSnapshot().SnapshotID),
	}
	_, _, err := c.client.CommitTable(ctx, name, conditions, updatesFrom(theirs, ours))
	return err
}

// hasForeignCommit looks for the changes that one of our commits would undo or contradict.
func hasForeignCommit(h *head) bool {
	for name := range h.Refs() {
		if name != icetable.MainBranch {
			return true // A tag or a branch would go with its snapshot, when that expires.
		}
	}
	isForeign := func(s icetable.Snapshot) bool {
		return s.Summary == nil || s.Summary.Properties[deltaVersionProperty] == ""
	}
	current := h.CurrentSnapshot()
	return current == nil || current.SnapshotID != h.number(snapshotProperty) ||
		int64(h.CurrentSchema().ID) != h.number(schemaProperty) || h.DefaultPartitionSpec() != 0 ||
		slices.ContainsFunc(h.Snapshots(), isForeign)
}

func updatesFrom(theirs, ours *head) (updates []icetable.Update) {
	for _, schema := range ours.Schemas() {
		if schema.ID >= len(theirs.Schemas()) {
			updates = append(updates, icetable.NewAddSchemaUpdate(schema))
		}
	}
	updates = append(updates, icetable.NewSetCurrentSchemaUpdate(ours.CurrentSchema().ID))
	for _, snapshot := range ours.Snapshots() {
		if snapshot.SequenceNumber > theirs.LastSequenceNumber() {
			updates = append(updates, icetable.NewAddSnapshotUpdate(&snapshot))
		}
	}
	newest := ours.CurrentSnapshot().SnapshotID
	updates = append(updates,
		icetable.NewSetSnapshotRefUpdate(icetable.MainBranch, newest, icetable.BranchRef, 0, 0, 0),
		icetable.NewSetPropertiesUpdate(ours.Properties()))
	for _, snapshot := range theirs.Snapshots() {
		if ours.SnapshotByID(snapshot.SnapshotID) == nil {
			// One to an update, since Iceberg's Java library before 1.9 takes no more.
			updates = append(updates, icetable.NewRemoveSnapshotsUpdate([]int64{snapshot.SnapshotID}, false))
		}
	}
	return updates
}
