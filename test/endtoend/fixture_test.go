package endtoend

import (
	"archive/zip"
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/otel-lakehouse/lakehouse/internal/jobs/iceberg/icebergtest"
	"github.com/otel-lakehouse/lakehouse/internal/storage/connect"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/test/distro"
	"github.com/otel-lakehouse/lakehouse/test/loopback"
)

// A bucket.zip holds the objects under s3://lake/otel, as the release of its folder's name wrote them. It has the
// formats that stored.zip lacks. It needs a bucket, since an Iceberg mirror's paths are absolute.
var newFixture = flag.String("write-fixture", "", "where to write a bucket.zip, for a release with new formats")

// fixtureFormats has a pattern for each stored format. It matches an object's key, a line break, and its content.
var fixtureFormats = map[string]string{
	"a log's marker":      `^delta/logs/_lakehouse_table\n`,
	"a column's role":     `(?s)^delta/logs/_delta_log/.*event_time`,
	"a column's origin":   `(?s)^delta/mapped/_delta_log/.*path:\[`,
	"a merged file's tag": `(?s)^delta/logs/_delta_log/.*"lakehouse.tier"`,
	"an upkeep lease":     `^delta/_lakehouse/upkeep/`,
	"an import's list":    `^delta/_lakehouse/imported/`,
	"an import's claim":   `^hive/_lakehouse/imports/.*\.claim-0\n`,
	"an archive's index":  `^hive/_lakehouse/index/`,
	"a mirror":            `(?s)^delta/logs/metadata/.*"lakehouse.mirror-format"`,
	"an erasure's record": `^delta/audit_logs/erasure/`,
}

// releaseFormats has the patterns of what only one release's fixture holds.
var releaseFormats = map[string]map[string]string{
	"v2": {"a recap": `"lakehouseRecap"`},
	"v3": {"a commit's digests": `"lakehouseDigests"`, "a commit's writer": `"lakehouseWriter"`},
}

// fixtureLakes is the two lakes of a fixture, in a new bucket.
type fixtureLakes struct {
	t           *testing.T
	objects     store.Store
	delta, hive string
}

func newFixtureLakes(t *testing.T) fixtureLakes {
	url := loopback.S3(t, nil)
	var stores connect.Cache
	t.Cleanup(func() { require.NoError(t, stores.Close()) })
	objects, err := stores.Open(t.Context(), url)
	require.NoError(t, err)
	return fixtureLakes{t, objects, strings.Replace(url, "?", "/delta?", 1), strings.Replace(url, "?", "/hive?", 1)}
}

func (l fixtureLakes) startCollector() *distro.Collector {
	mapped := settings{"name": "mapped", "signals": []string{"logs"}, "columns": []any{
		settings{"name": "body", "type": "path", "path": "body"},
		settings{"name": "all", "type": "path", "path": "attributes"},
	}}
	c := collector(l.t, settings{
		"url": l.delta, "journal": settings{"directory": l.t.TempDir()}, "commit": settings{"interval": "50ms"},
		"upkeep": settings{"interval": "1s"}, "iceberg": settings{}, "promote": []any{settings{"attribute": "user.id"}},
		"tables": []any{settings{"name": "logs"}, mapped},
	})
	require.NoError(l.t, c.Start())
	return c
}

// importLines imports the first lines of an endless file into both lakes.
func (l fixtureLakes) importLines(c *distro.Collector, count int) {
	var lines []byte
	for n := range count {
		line, _ := logsOf(fmt.Sprint("imported-", n), "imported").JSON()
		lines = append(append(lines, line...), '\n')
	}
	dir := l.t.TempDir()
	file, config := filepath.Join(dir, "logs.jsonl"), filepath.Join(dir, "hive.yaml")
	require.NoError(l.t, os.WriteFile(file, lines, 0o600))
	require.NoError(l.t, os.WriteFile(config, []byte("exporters: {lakehouse: {url: x, format: hive}}"), 0o600))
	lakehouse(l.t, "import", l.delta, file, "--config", c.ConfigFile())
	lakehouse(l.t, "import", l.hive, file, "--config", config)
}

func (l fixtureLakes) requireRows(delta, hive int) {
	l.t.Helper()
	const counts = "select count(*), count(distinct otel_body) from logs"
	require.Equal(l.t, fmt.Sprint(delta, ",", delta), answer(l.t, l.delta, counts))
	require.Equal(l.t, fmt.Sprint(delta), answer(l.t, l.delta, "select count(*) from mapped"))
	require.Equal(l.t, fmt.Sprint(hive, ",", hive), answer(l.t, l.hive, counts))
	lakehouse(l.t, "verify", l.delta)
	lakehouse(l.t, "verify", l.hive)
}

func logsOf(name, user string) *request.Request {
	r := distro.NumberedLogs(name)
	for _, log := range r.Logs.ResourceLogs().At(0).ScopeLogs().At(0).LogRecords().All() {
		log.SetTimestamp(pcommon.NewTimestampFromTime(time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)))
		log.Attributes().PutStr("user.id", user)
	}
	return r
}

func TestABucketThatAReleaseWroteCanBeCarriedOn(t *testing.T) {
	t.Parallel()
	fixtures, _ := filepath.Glob("../../testdata/*/bucket.zip")
	require.NotEmpty(t, fixtures)
	for _, fixture := range fixtures {
		l := newFixtureLakes(t)
		l.load(fixture)
		l.requireRows(60, 30)
		mirror := store.Sub(l.objects, "delta/logs")
		before, err := icebergtest.Newest(t.Context(), mirror)
		require.NoError(t, err)

		c := l.startCollector()
		require.NoError(t, c.Send(logsOf("later", "u0")))
		require.NoError(t, c.Stop())
		require.NotContains(t, c.Log(), "A background job failed")
		l.importLines(c, 2) // Only the import's list tells that the second is there.
		l.requireRows(70, 30)
		l.importLines(c, 4)
		l.requireRows(80, 40)

		// With no config, only the stored origin tells where the mapping keeps its attributes.
		lakehouse(t, "delete", l.delta, "--attr", "user.id=u1", "--yes")
		l.requireRows(70, 40)
		icebergtest.RequireLevel(t, store.Sub(l.objects, "delta"), "logs")
		after, err := icebergtest.Newest(t.Context(), mirror)
		require.NoError(t, err)
		require.Equal(t, before.TableUUID(), after.TableUUID())
		require.True(t, before.CurrentSchema().Equals(after.CurrentSchema()), "the field ids have changed")
	}
}

// load puts a fixture's objects into the bucket, and fails unless each format is among them.
func (l fixtureLakes) load(fixture string) {
	archive, err := zip.OpenReader(fixture)
	require.NoError(l.t, err)
	defer archive.Close()
	var objects []string
	for _, f := range archive.File {
		data, err := fs.ReadFile(archive, f.Name)
		require.NoError(l.t, err)
		require.NoError(l.t, l.objects.Put(l.t.Context(), f.Name, store.Bytes(data)))
		objects = append(objects, f.Name+"\n"+string(data))
	}
	formats := maps.Clone(fixtureFormats)
	maps.Copy(formats, releaseFormats[filepath.Base(filepath.Dir(fixture))])
	for format, pattern := range formats {
		require.True(l.t, slices.ContainsFunc(objects, regexp.MustCompile(pattern).MatchString), "no %s", format)
	}
}

func TestWriteAFixture(t *testing.T) {
	if *newFixture == "" {
		t.Skip("give -write-fixture")
	}
	l := newFixtureLakes(t)
	collectors := []*distro.Collector{l.startCollector(), l.startCollector()}
	for n := range 4 { // They commit in turn, as the writers of a shared table do.
		r := logsOf(fmt.Sprint(n), fmt.Sprint("u", n))
		first := r.Logs.ResourceLogs().At(0).ScopeLogs().At(0).LogRecords().At(0)
		first.SetTimestamp(first.Timestamp() + 1) // A fine time gives the request a digest.
		require.NoError(t, collectors[n%2].Send(r))
		eventually(t, func() bool {
			rows, _ := distro.Answer(t.Context(), distro.Program("lakehouse"), l.delta,
				"select count(*) from logs join mapped on otel_body = body")
			return rows == fmt.Sprint(10*(n+1))
		})
	}
	eventually(t, func() bool {
		leases, _ := l.objects.List(t.Context(), "delta/_lakehouse/upkeep/", true)
		return len(leases) > 0
	})
	for _, c := range collectors {
		c.Kill() // A clean stop would give the leases up.
	}
	l.importLines(collectors[0], 3)
	lakehouse(t, "compact", l.delta)
	lakehouse(t, "delete", l.delta, "--attr", "user.id=u3", "--yes")
	lakehouse(t, "archive", l.hive, "--date", time.Now().UTC().Format(time.DateOnly))
	l.requireRows(60, 30)

	file, err := os.OpenFile(*newFixture, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	require.NoError(t, err)
	archive := zip.NewWriter(file)
	objects, err := l.objects.List(t.Context(), "", true)
	require.NoError(t, err)
	for _, object := range objects {
		entry, err := archive.Create(object.Key)
		require.NoError(t, err)
		require.NoError(t, store.Copy(t.Context(), entry, l.objects, object.Key))
	}
	require.NoError(t, archive.Close())
	require.NoError(t, file.Close())
}
