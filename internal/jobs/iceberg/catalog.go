package iceberg

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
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
	// VendsCredentials makes a table's folder its location in the catalog. See catalog_folder.go.
	VendsCredentials bool

	client client // nil until it has connected
}

// updateLimit is the longest that a catalog may take over one table.
const updateLimit = time.Minute

type client interface {
	catalog.Catalog
	RegisterTable(ctx context.Context, name icetable.Identifier, metadataLocation string) (*icetable.Table, error)
}

// Update registers a mirror, or gives the catalog its newer snapshots. It does nothing if there is no mirror yet.
func (c *Catalog) Update(ctx context.Context, m *Mirror) error {
	return c.call(ctx, func(ctx context.Context) error { return c.update(ctx, m) })
}

// call does some work with the client, and again if it lost a race. Its error holds no credentials.
func (c *Catalog) call(ctx context.Context, work func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, updateLimit)
	defer cancel()
	err := raceRetries.Do(ctx, func() error {
		if err := c.connect(ctx); err != nil {
			return fmt.Errorf("connecting to the catalog: %w", err)
		}
		return work(ctx)
	})
	if err == nil {
		return nil
	}
	text := withoutSecrets(err.Error(), c.Properties)
	if errors.Is(err, errForeignCommit) {
		return fmt.Errorf("%w%s", errForeignCommit, strings.TrimPrefix(text, errForeignCommit.Error()))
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

func (c *Catalog) nameOf(m *Mirror) icetable.Identifier {
	return append(strings.Split(c.Namespace, "."), m.ref.Folder)
}

func (c *Catalog) update(ctx context.Context, m *Mirror) error {
	// The catalog is read first, so that the mirror cannot seem to be behind it.
	registered, err := c.client.LoadTable(ctx, c.nameOf(m))
	if err := m.refresh(ctx); err != nil || m.head == nil {
		return err
	}
	if isAbsent(err) {
		registered, err = c.register(ctx, m)
	}
	if err == nil {
		err = c.bringLevel(ctx, m, &head{Metadata: registered.Metadata()})
	}
	switch {
	case errors.Is(err, icetable.ErrCommitFailed):
		return fmt.Errorf("%w: %w", errOvertaken, err)
	case errors.Is(err, catalog.ErrTableAlreadyExists):
		// A REST catalog also calls a table absent if it cannot find the table's metadata file.
		return fmt.Errorf("%w, or the catalog cannot load its table; if this lasts, %s: %w", errOvertaken,
			m.registerAnew(), err)
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("the catalog's metadata file has gone; %s: %w", m.registerAnew(), err)
	}
	return err
}

func isAbsent(err error) bool {
	return errors.Is(err, catalog.ErrNoSuchTable) || errors.Is(err, catalog.ErrNoSuchNamespace)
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
