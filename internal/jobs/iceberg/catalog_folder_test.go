package iceberg

import (
	"errors"
	"path"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/apache/iceberg-go/catalog/rest"
	icetable "github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/jobs/iceberg/icebergtest"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
)

func (l lake) keysUnder(folder string) (keys []string) {
	objects, err := l.folder.List(l.Context(), folder, true)
	require.NoError(l, err)
	for _, object := range objects {
		keys = append(keys, object.Key)
	}
	return keys
}

func (l lake) catalogFiles() []string {
	return slices.DeleteFunc(l.keysUnder(""), func(key string) bool { return !catalogFile.MatchString(key) })
}

func TestOnlyTheCatalogsOwnFilesLieUnderItsLocation(t *testing.T) {
	l := newLake(t)
	c, server := registered(l)
	l.append(1, "b")
	l.publish()
	require.NoError(t, c.Update(t.Context(), l.mirror))
	require.Len(t, l.catalogFiles(), 2)
	require.Equal(t, l.catalogFiles(), l.keysUnder(icebergtest.Key(l.folder, server.metadata.Location())+"/"))
}

func TestATableMovesToTheLocationThatTheSettingsAskFor(t *testing.T) {
	l := newLake(t)
	l.append(1, "a")
	folder, server := l.publish().Location(), &memoryCatalog{folder: l.folder}
	_, err := server.RegisterTable(t.Context(), nil, folder+"/"+versionKey(1)) // as earlier releases did
	require.NoError(t, err)

	server.refusal = errors.New("no table may move")
	err = (&Catalog{client: server}).Update(t.Context(), l.mirror)
	require.ErrorContains(t, err, "`lakehouse iceberg LAKE t --config FILE --unregister`")
	server.refusal = nil
	c := &Catalog{client: server}
	require.NoError(t, c.Update(t.Context(), l.mirror))
	require.Regexp(t, `^metadata/catalog-\w+$`, icebergtest.Key(l.folder, server.metadata.Location()))
	moved := server.pointer
	require.NoError(t, c.Update(t.Context(), l.mirror))
	require.Equal(t, moved, server.pointer)

	c.VendsCredentials = true
	require.NoError(t, c.Update(t.Context(), l.mirror))
	require.Equal(t, folder, server.metadata.Location())
}

func TestTheFileThatACatalogPointsToOutlivesAnyNumberOfFailedCommits(t *testing.T) {
	for _, vends := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			l := newLake(t)
			server := &memoryCatalog{folder: l.folder}
			round := func() error {
				c := &Catalog{client: server, VendsCredentials: vends}
				l.append(1, "a")
				l.publish()
				err := c.Update(t.Context(), l.mirror)
				time.Sleep(2 * time.Hour)
				_, vacuumErr := l.vacuum(time.Hour)
				require.NoError(t, vacuumErr)
				require.NoError(t, (&Catalog{client: server}).Tidy(t.Context(), l.mirror))
				require.Contains(t, l.catalogFiles(), icebergtest.Key(l.folder, server.pointer))
				return err
			}
			for range 2 * keptVersions {
				require.NoError(t, round())
			}
			kept := l.catalogFiles()
			require.Len(t, kept, keptVersions)
			server.refusal = errors.New("access denied")
			for range 2 * keptVersions {
				require.ErrorContains(t, round(), "access denied")
			}
			require.Equal(t, kept, l.catalogFiles())
			server.refusal = nil
			require.NoError(t, round())
			require.Equal(t, l.check().CurrentSnapshot(), server.metadata.CurrentSnapshot())
		})
	}
}

func TestTidyingForOneCatalogLeavesAnothersFiles(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLake(t)
		_, first := registered(l)
		second := &memoryCatalog{folder: l.folder}
		c := &Catalog{Namespace: "other", client: second}
		require.NoError(t, c.Update(t.Context(), l.mirror))
		time.Sleep(2 * time.Hour)
		require.NoError(t, c.Tidy(t.Context(), l.mirror))
		require.NotEqual(t, path.Dir(first.pointer), path.Dir(second.pointer))
		require.Len(t, l.catalogFiles(), 2)
	})
}

func TestACatalogThatCannotRegisterSaysSoAndCostsOneFileAnHour(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLake(t)
		server := &memoryCatalog{folder: l.folder, refusal: rest.ErrEndpointNotSupported}
		for range 3 {
			l.append(1, "a")
			l.publish()
			err := (&Catalog{client: server}).Update(t.Context(), l.mirror)
			require.ErrorContains(t, err, "this catalog cannot register an existing table")
		}
		require.Len(t, l.catalogFiles(), 1)
		server.refusal = nil
		require.NoError(t, (&Catalog{client: server}).Update(t.Context(), l.mirror))
		require.Equal(t, l.check().CurrentSnapshot(), server.metadata.CurrentSnapshot())
	})
}

func TestUnregisteringDeletesOnlyThePins(t *testing.T) {
	l := newLake(t)
	c, server := registered(l)
	isPin := func(key string) bool { return key == pinKey || key == offeredKey }
	wanted := slices.DeleteFunc(l.keysUnder(""), isPin)
	for _, there := range []bool{true, false} {
		wasThere, err := c.Unregister(t.Context(), l.mirror)
		require.NoError(t, err)
		require.Equal(t, there, wasThere)
		require.Nil(t, server.metadata)
		require.Equal(t, wanted, l.keysUnder(""))
	}
}

func TestUnregisteringMendsACatalogWhoseMetadataFileHasGone(t *testing.T) {
	l := newLake(t)
	c, server := registered(l)
	require.NoError(t, l.folder.Delete(t.Context(), icebergtest.Key(l.folder, server.pointer)))
	require.ErrorContains(t, c.Update(t.Context(), l.mirror), "--unregister")
	c.client = server
	_, err := c.Unregister(t.Context(), l.mirror)
	require.NoError(t, err)
	require.NoError(t, c.Update(t.Context(), l.mirror))
	_, err = store.Get(t.Context(), l.folder, icebergtest.Key(l.folder, server.pointer))
	require.NoError(t, err)
}

func TestSomebodyElsesTableIsNotUnregistered(t *testing.T) {
	l := newLake(t)
	c, server := registered(l)
	server.change(t, icetable.NewRemovePropertiesUpdate([]string{formatProperty}))
	_, err := c.Unregister(t.Context(), l.mirror)
	require.ErrorContains(t, err, "otel.t in the catalog is no mirror of Lakehouse")
	require.NotNil(t, server.metadata)
}
