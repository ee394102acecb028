package iceberg

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/apache/iceberg-go/catalog"
	icetable "github.com/apache/iceberg-go/table"
	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/jobs/iceberg/icebergtest"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table/tabletest"
)

// memoryCatalog has one table. As Glue's client does, it writes a metadata file first, and then points to it.
type memoryCatalog struct {
	catalog.Catalog
	folder   store.Store
	metadata icetable.Metadata
	pointer  string
	written  int
	// A commit fails with one of these, before or after the pointer is moved.
	refusal, lostAnswer error
}

func (c *memoryCatalog) CheckNamespaceExists(context.Context, icetable.Identifier) (bool, error) {
	return true, nil
}

func (c *memoryCatalog) LoadTable(ctx context.Context, name icetable.Identifier) (*icetable.Table, error) {
	if c.metadata == nil {
		return nil, catalog.ErrNoSuchTable
	}
	if _, err := c.folder.Stat(ctx, icebergtest.Key(c.folder, c.pointer)); err != nil {
		return nil, fs.ErrNotExist
	}
	return icetable.New(name, c.metadata, c.pointer, nil, nil), nil
}

func (c *memoryCatalog) RegisterTable(
	ctx context.Context, name icetable.Identifier, url string,
) (*icetable.Table, error) {
	if c.refusal != nil {
		return nil, c.refusal
	}
	data, err := store.Get(ctx, c.folder, icebergtest.Key(c.folder, url))
	if err != nil {
		return nil, err
	}
	if c.metadata, err = icetable.ParseMetadataBytes(data); err != nil {
		return nil, err
	}
	c.pointer = url
	return c.LoadTable(ctx, name)
}

func (c *memoryCatalog) DropTable(context.Context, icetable.Identifier) error {
	if c.metadata == nil {
		return catalog.ErrNoSuchTable
	}
	c.metadata = nil
	return nil
}

func (c *memoryCatalog) CommitTable(
	ctx context.Context, _ icetable.Identifier, conditions []icetable.Requirement, updates []icetable.Update,
) (icetable.Metadata, string, error) {
	for _, condition := range conditions {
		if err := condition.Validate(c.metadata); err != nil {
			return nil, "", err
		}
	}
	updated, err := icetable.UpdateTableMetadata(c.metadata, updates, c.pointer)
	if err != nil {
		return nil, "", err
	}
	c.written++
	url := fmt.Sprintf("%s/metadata/%05d-%s.metadata.json", updated.Location(), c.written, uuid.New())
	err = c.folder.Put(ctx, icebergtest.Key(c.folder, url), store.Bytes([]byte("{}")))
	if err := cmp.Or(err, c.refusal); err != nil {
		return nil, "", err
	}
	c.metadata, c.pointer = updated, url
	return updated, url, c.lostAnswer
}

// change commits as another engine.
func (c *memoryCatalog) change(t *testing.T, updates ...icetable.Update) {
	_, _, err := c.CommitTable(t.Context(), nil, nil, updates)
	require.NoError(t, err)
}

func registered(l lake) (*Catalog, *memoryCatalog) {
	server := &memoryCatalog{folder: l.folder}
	c := &Catalog{Namespace: "otel", client: server}
	l.append(1, "a")
	l.publish()
	require.NoError(l, c.Update(l.Context(), l.mirror))
	return c, server
}

func TestACatalogGetsNewSnapshotsAndColumnsAndItsOwnStaysReadableWhileItIsDown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLake(t)
		c, server := registered(l)
		type wider struct {
			row
			Extra int64 `json:"extra"`
		}
		for range 2 * keptVersions {
			tabletest.Append(t, l.root, "t", wider{row: row{Date: 1}})
			l.merge()
			time.Sleep(3 * time.Hour)
			_, err := l.vacuum(time.Hour)
			require.NoError(t, err)
		}
		files, err := icebergtest.Files(t.Context(), l.folder, server.metadata.CurrentSnapshot())
		require.NoError(t, err)
		require.Len(t, files, 1)

		require.NoError(t, c.Update(t.Context(), l.mirror))
		ours := l.check()
		require.Equal(t, ours.Snapshots(), server.metadata.Snapshots())
		require.Equal(t, ours.CurrentSnapshot(), server.metadata.CurrentSnapshot())
		require.True(t, ours.CurrentSchema().Equals(server.metadata.CurrentSchema()))
		_, err = l.vacuum(time.Hour)
		require.NoError(t, err)
		_, err = l.folder.Stat(t.Context(), files[0])
		require.ErrorIs(t, err, store.ErrNotFound)
	})
}

func TestAnotherEnginesCommitInTheCatalogIsNotOverwritten(t *testing.T) {
	l := newLake(t)
	c, server := registered(l)
	theirs := *server.metadata.CurrentSnapshot()
	theirs.SnapshotID, theirs.SequenceNumber, theirs.Summary = 7, 2, &icetable.Summary{Operation: icetable.OpAppend}
	_, _, err := server.CommitTable(t.Context(), nil, nil, []icetable.Update{
		icetable.NewAddSnapshotUpdate(&theirs),
		icetable.NewSetSnapshotRefUpdate("main", 7, icetable.BranchRef, 0, 0, 0),
	})
	require.NoError(t, err)
	l.append(1, "b")
	l.publish()
	require.ErrorIs(t, c.Update(t.Context(), l.mirror), errForeignCommit)
	require.EqualValues(t, 7, server.metadata.CurrentSnapshot().SnapshotID)
}

func TestATagInTheCatalogDoesNotExpireWithItsSnapshot(t *testing.T) {
	l := newLake(t)
	c, server := registered(l)
	tagged := server.metadata.CurrentSnapshot().SnapshotID
	_, _, err := server.CommitTable(t.Context(), nil, nil, []icetable.Update{
		icetable.NewSetSnapshotRefUpdate("audit", tagged, icetable.TagRef, 0, 0, 0),
	})
	require.NoError(t, err)
	l.append(1, "b")
	_, err = l.vacuum(0)
	require.NoError(t, err)
	require.ErrorIs(t, c.Update(t.Context(), l.mirror), errForeignCommit)
	require.Equal(t, tagged, server.metadata.SnapshotByName("audit").SnapshotID)
}

func TestAnotherEnginesChangeOfAPropertyHoldsUpNoSnapshot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLake(t)
		c, server := registered(l)
		for range 3 {
			l.append(1, "b")
			l.publish()
		}
		time.Sleep(5 * time.Minute)
		changed := map[string]string{"comment": "ours", vectorisedProperty: "true"}
		server.change(t, icetable.NewSetPropertiesUpdate(changed))
		for range 2 {
			require.NoError(t, c.Update(t.Context(), l.mirror))
			require.Equal(t, l.check().CurrentSnapshot().SnapshotID, server.metadata.CurrentSnapshot().SnapshotID)
			l.append(1, "c")
			l.publish()
		}
		require.Len(t, server.metadata.Snapshots(), 5)
		require.IsIncreasing(t, timesOf(server.metadata))
		require.Subset(t, map[string]string(server.metadata.Properties()), changed)
	})
}

func timesOf(metadata icetable.Metadata) (times []int64) {
	for _, snapshot := range metadata.Snapshots() {
		times = append(times, snapshot.TimestampMs)
	}
	return times
}

func TestASnapshotStaysReadableIfTheCatalogTookItButItsAnswerWasLost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLake(t)
		c, server := registered(l)
		l.append(1, "b")
		l.publish()
		server.lostAnswer = errors.New("timeout")
		require.Error(t, c.Update(t.Context(), l.mirror))
		for range 3 {
			l.merge()
			time.Sleep(3 * time.Hour)
			_, err := l.vacuum(time.Hour)
			require.NoError(t, err)
		}
		files, err := icebergtest.Files(t.Context(), l.folder, server.metadata.CurrentSnapshot())
		require.NoError(t, err)
		require.Len(t, files, 2)
	})
}

func TestAnIssuedTokenIsHiddenButNotTheClientsID(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if strings.HasSuffix(r.URL.Path, "/oauth/tokens") {
			_, _ = fmt.Fprint(w, `{"access_token": "eyJh.issued-1", "token_type": "Bearer", "expires_in": 3600}`)
			return
		}
		w.WriteHeader(http.StatusForbidden)
		message := "otel may not do that with " + r.Header.Get("Authorization")
		_, _ = fmt.Fprintf(w, `{"error": {"message": %q, "type": "Forbidden", "code": 403}}`, message)
	}))
	defer server.Close()
	properties := map[string]string{"credential": "otel:hunter2"}
	c := Catalog{Type: "rest", URI: server.URL, Namespace: "otel", Properties: properties}
	err := c.Update(t.Context(), newLake(t).mirror)
	require.ErrorContains(t, err, "otel may not do that with Bearer [hidden]")
	require.NotContains(t, err.Error(), "issued")
}

func TestCredentialsReachTheCatalogButNoError(t *testing.T) {
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	t.Setenv("AWS_ACCESS_KEY_ID", "dummy-id")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "dummy-secret")
	for want, properties := range map[string]map[string]string{
		"Bearer hunter2":                        {"token": "hunter2"},
		"client_secret=hunter2%2B":              {"credential": "me:hunter2+"},
		"AWS4-HMAC-SHA256 Credential=dummy-id/": {"rest.sigv4-enabled": "true", "rest.signing-region": "eu-west-1"},
	} {
		received := make(chan string, 100)
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			echo := r.Header.Get("Authorization") + " " + string(body)
			received <- echo
			w.WriteHeader(http.StatusUnauthorized)
			_, _ = fmt.Fprintf(w, `{"error": {"message": %q, "type": "NotAuthorized", "code": 401}}`, echo)
		}))
		c := Catalog{Type: "rest", URI: server.URL, Namespace: "otel", Properties: properties}
		err := c.Update(t.Context(), newLake(t).mirror)
		server.Close()
		close(received)
		var all strings.Builder
		for echo := range received {
			all.WriteString(echo)
		}
		require.Contains(t, all.String(), want)
		require.ErrorContains(t, err, "connecting to the catalog")
		require.NotContains(t, err.Error(), "hunter2")
	}
}

func TestS3TakesGluesRegionAndKeyUnlessItHasItsOwn(t *testing.T) {
	c := Catalog{Type: "Glue", Properties: map[string]string{
		"glue.region": "eu-west-1", "glue.access-key-id": "id", "glue.secret-access-key": "secret",
		"glue.session-token": "token",
	}}
	require.Subset(t, c.clientProperties(), map[string]string{
		"s3.region": "eu-west-1", "s3.access-key-id": "id", "s3.secret-access-key": "secret",
		"s3.session-token": "token",
	})

	c.Properties["s3.region"], c.Properties["s3.access-key-id"] = "us-east-1", "other"
	require.Subset(t, c.clientProperties(), map[string]string{"s3.region": "us-east-1", "s3.access-key-id": "other"})
	require.NotContains(t, c.clientProperties(), "s3.session-token")
}
