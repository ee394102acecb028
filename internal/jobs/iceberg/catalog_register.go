package iceberg

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/apache/iceberg-go/catalog"
	"github.com/apache/iceberg-go/catalog/rest"
	icetable "github.com/apache/iceberg-go/table"
)

// register gives the catalog a copy of the mirror's metadata. A catalog would number
// the fields anew if it created the table, but it keeps them when it registers one.
func (c *Catalog) register(ctx context.Context, m *Mirror) (*icetable.Table, error) {
	name := c.nameOf(m)
	namespace := name[:len(name)-1]
	for level := range namespace {
		exists, err := c.client.CheckNamespaceExists(ctx, namespace[:level+1])
		if err == nil && !exists {
			err = c.client.CreateNamespace(ctx, namespace[:level+1], nil)
		}
		if err != nil && !errors.Is(err, catalog.ErrNamespaceAlreadyExists) {
			return nil, fmt.Errorf("namespace %s: %w", c.Namespace, err)
		}
	}
	if err := m.pin(ctx, offeredKey, m.head.version); err != nil {
		return nil, err
	}
	url, err := c.writeFirstCopy(ctx, m)
	if err != nil {
		return nil, err
	}
	registered, err := c.client.RegisterTable(ctx, name, url)
	if errors.Is(err, rest.ErrEndpointNotSupported) {
		return nil, fmt.Errorf("this catalog cannot register an existing table, so it cannot hold a mirror; "+
			"use another, or take iceberg.catalog out of the config: %w", err)
	}
	return registered, err
}

// Unregister takes a mirror out of the catalog, and reports whether it was there. It deletes no data and no metadata.
// Vacuum then no longer keeps files for the catalog. The mirror need not exist any more, nor be readable.
func (c *Catalog) Unregister(ctx context.Context, m *Mirror) (wasThere bool, _ error) {
	name := c.nameOf(m)
	err := c.call(ctx, func(ctx context.Context) error {
		registered, err := c.client.LoadTable(ctx, name)
		switch {
		case isAbsent(err), errors.Is(err, fs.ErrNotExist): // An entry may be left whose metadata file has gone.
		case err != nil:
			return err
		case registered.Properties()[formatProperty] == "":
			return fmt.Errorf("%s in the catalog is no mirror of Lakehouse, and stays", strings.Join(name, "."))
		}
		// Both clients' DropTable only removes the entry. That of REST says so, since some servers purge by default.
		err = c.client.DropTable(ctx, name)
		if wasThere = err == nil; isAbsent(err) {
			return nil
		}
		return err
	})
	if err != nil {
		return false, err
	}
	return wasThere, m.unpin(ctx)
}

// unregisterCommand is all that we ever advise. In many engines, DROP TABLE deletes the data files.
func (m *Mirror) unregisterCommand() string {
	return fmt.Sprintf("`lakehouse iceberg LAKE %s --config FILE --unregister`", m.ref.Folder)
}

func (m *Mirror) registerAnew() string {
	return fmt.Sprintf("run %s to have the table registered anew", m.unregisterCommand())
}
