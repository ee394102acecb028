package erase

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"path"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	apache "github.com/apache/iceberg-go"
	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/columnartest"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/datafile"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/jobs/archive"
	"github.com/otel-lakehouse/lakehouse/internal/jobs/iceberg"
	"github.com/otel-lakehouse/lakehouse/internal/jobs/upkeep"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/storage/vfs"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/deltatable"
	"github.com/otel-lakehouse/lakehouse/internal/table/hivetable"
	"github.com/otel-lakehouse/lakehouse/internal/table/laketable"
	"github.com/otel-lakehouse/lakehouse/internal/table/tabletest"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/match"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rows"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rowstest"
)

func TestMain(m *testing.M) {
	columnartest.WarmUp()
	m.Run()
}

// victim sorts after the other users, so that it is the upper bound of each file that has it.
const victim = "zz-erase-me"

var isVictim = having("user.id", victim)

func having(key string, values ...string) Values {
	return Values{Attributes: match.Attributes{key: values}}
}

func holding(text string) Values { return Values{Texts: []match.Text{{text}}} }

// estate is a lake with its archive and a replica, on one disk.
type estate struct {
	*testing.T
	disk, lake, cold, replica store.Store
	logs                      rowstest.Table
}

func newEstate(t *testing.T, format table.Format) estate {
	disk := vfs.NewMemory()
	e := estate{T: t, disk: store.Local(disk, "/data")}
	e.lake, e.cold = store.Local(disk, "/data/lake"), store.Local(disk, "/data/cold")
	e.replica = store.Local(disk, "/data/replica")
	userID := rows.Promote("user_id", "user.id", vector.String)
	e.logs = rowstest.Table{Root: e.lake, Ref: format.Ref("logs")}.With(userID)
	return e
}

// fullEstate has the logs a and b of one user, and two of the victim, in every kind of copy.
func fullEstate(t *testing.T, format table.Format) estate {
	e := newEstate(t, format)
	e.logs.Commit(t, rowstest.Logs("a user.id=u event.name=buy", "gone user.id="+victim+" event.name=buy"))
	e.logs.Commit(t, rowstest.Logs("gone user.id="+victim+" event.name=see"))
	e.logs.Commit(t, rowstest.Logs("b user.id=u event.name=see"))
	if format == table.Delta {
		_, err := iceberg.New(e.lake, e.logs.Ref).Publish(t.Context())
		require.NoError(t, err)
	} else {
		require.NoError(t, hivetable.New(e.lake, table.Hive.Ref("logs")).UpdateIndex(t.Context()))
	}
	e.archiveAndReplicate()
	return e
}

func eachFormat(t *testing.T, test func(t *testing.T, format table.Format)) {
	for _, format := range []table.Format{table.Delta, table.Hive} {
		t.Run(string(format), func(t *testing.T) { test(t, format) })
	}
}

func (e estate) archivalJob() *archive.Job {
	last := vector.DayOf(time.Now())
	return &archive.Job{From: e.lake, To: e.cold, Workspace: "w", Analytics: true, Last: last, FileSize: 1 << 20}
}

func (e estate) archiveAndReplicate() {
	_, err := e.archivalJob().Run(e.Context())
	require.NoError(e, err)
	_, err = archive.Replicate(e.Context(), e.cold, e.replica, "w", nil)
	require.NoError(e, err)
}

func (e estate) expireArchivedLogs() {
	all := table.Commit{Remove: tabletest.Open(e, e.cold, "logs").Files}
	require.NoError(e, laketable.New(e.cold, table.Hive.Ref("logs"), 0).Commit(e.Context(), all))
}

func (e estate) compact() {
	policy := upkeep.Policy{TargetSize: 1 << 20, All: true}
	_, err := upkeep.Compact(e.Context(), deltatable.New(e.lake, e.logs.Ref, 0), policy, nil)
	require.NoError(e, err)
}

func (e estate) job(purge bool) Job {
	return Job{Lake: e.lake, Copies: []store.Store{e.cold, e.replica}, Condition: isVictim, Purge: purge}
}

func run(ctx context.Context, job Job) (*Erasure, error) {
	erasure, err := job.Count(ctx)
	if err != nil {
		return nil, err
	}
	return erasure, erasure.Run(ctx)
}

func mustRun(t *testing.T, job Job) *Erasure {
	t.Helper()
	erasure, err := run(t.Context(), job)
	require.NoError(t, err)
	return erasure
}

func requireBodies(t *testing.T, want string, roots ...store.Store) {
	t.Helper()
	for _, root := range roots {
		require.ElementsMatch(t, strings.Fields(want), tabletest.Read(t, root, "logs", "otel_body"), root.URL(""))
	}
}

// contents returns the bytes of every object on the disk.
func (e estate) contents() map[string]string {
	objects, err := e.disk.List(e.Context(), "", true)
	require.NoError(e, err)
	all := map[string]string{}
	for _, object := range objects {
		data, err := store.Get(e.Context(), e.disk, object.Key)
		require.NoError(e, err)
		all[object.Key] = string(data)
	}
	return all
}

// holders returns the keys of the objects that hold the victim's id, compressed or not.
func (e estate) holders() (keys []string) {
	for key, data := range e.contents() {
		if strings.Contains(data+unpack(e.T, key, []byte(data)), victim) {
			keys = append(keys, key)
		}
	}
	return keys
}

func unpack(t *testing.T, key string, data []byte) string {
	var text bytes.Buffer
	switch {
	case path.Ext(key) == ".gz":
		r, err := gzip.NewReader(bytes.NewReader(data))
		require.NoError(t, err)
		_, err = io.Copy(&text, r)
		require.NoError(t, err)
	case path.Ext(key) == ".parquet":
		file, err := datafile.Open(bytes.NewReader(data))
		require.NoError(t, err)
		schema, err := file.Schema()
		require.NoError(t, err)
		require.NoError(t, file.Scan(t.Context(), schema, func(batch arrow.RecordBatch, _ int64) error {
			_, err := fmt.Fprint(&text, batch.Columns()) // This shows the unused entries of a dictionary too.
			return err
		}))
	case path.Ext(key) == ".avro" && !strings.HasSuffix(key, "-list.avro"):
		manifest := apache.NewManifestFile(2, key, 0, 0, 1).Build()
		entries, err := apache.ReadManifest(manifest, bytes.NewReader(data), false)
		require.NoError(t, err)
		for _, entry := range entries {
			for _, bound := range entry.DataFile().UpperBoundValues() {
				text.Write(bound)
			}
		}
	}
	return text.String()
}
