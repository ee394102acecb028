package backfill_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/columnartest"
	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/ingest"
	"github.com/otel-lakehouse/lakehouse/internal/ingest/backfill"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/storage/vfs"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/hive"
	"github.com/otel-lakehouse/lakehouse/internal/table/laketable"
	"github.com/otel-lakehouse/lakehouse/internal/table/tabletest"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rows"
)

// run imports files that have a message for each letter of their names, with that letter as its body.
func run(t *testing.T, root store.Store, format, names string) (stored, known int64, _ error) {
	var files []backfill.File
	for name := range strings.FieldsSeq(names) {
		var text string
		for _, letter := range name {
			const message = `{"resourceLogs":[{"scopeLogs":[{"logRecords":[{"body":{"stringValue":"%c"}}]}]}]}`
			text += fmt.Sprintf(message, letter)
		}
		files = append(files, fileOf(name, text))
	}
	outcomes, err := newImporter(t, root, format, 0).Run(t.Context(), files)
	for _, outcome := range outcomes {
		require.NoError(t, outcome.Fault)
		stored, known = stored+outcome.Stored, known+outcome.Known
	}
	return stored, known, err
}

func fileOf(name, text string) backfill.File {
	return backfill.File{Name: name, Open: func() (*io.SectionReader, func(), error) {
		return io.NewSectionReader(strings.NewReader(text), 0, int64(len(text))), func() {}, nil
	}}
}

func newImporter(t *testing.T, root store.Store, format string, retention time.Duration) *backfill.Importer {
	columns := rows.Schemas[0].Columns(request.Logs, nil)
	layout, err := rows.NewLayout(map[request.Signal][]rows.Column{request.Logs: columns}, nil)
	require.NoError(t, err)
	sink := laketable.New(root, table.Format(format).Ref("logs"), 0).NewSink(table.SinkOptions{
		Schema: layout.Schema, Partitions: []string{rows.DateColumn},
		Bookmarks: store.Sub(root, table.StateFolder), Shared: true,
	})
	layout.Retention = retention
	tables := []ingest.Table{{Name: "logs", Layout: layout, Sink: sink}}
	return backfill.New(t.Context(), root, tables, func(string, rows.Problem) {})
}

func bodies(t *testing.T, root store.Store) []string {
	return tabletest.Read(t, root, "logs", "otel_body")
}

func TestMain(m *testing.M) {
	columnartest.WarmUp()
	m.Run()
}

// interrupted runs a function just before it creates a log entry or an archive's file.
type interrupted struct {
	store.Store
	meanwhile func() error
}

func (s *interrupted) Create(ctx context.Context, key string, content store.Content) error {
	if !strings.HasPrefix(key, table.StateFolder) {
		if err := s.meanwhile(); err != nil {
			return err
		}
	}
	return s.Store.Create(ctx, key, content)
}

func TestImportsThatOverlapStoreEachMessageOnce(t *testing.T) {
	for _, c := range []struct{ ours, theirs, want string }{
		{"s a", "s b", "sab"},
		{"a s", "b s", "sab"},
		{"ab", "ab", "ab"},
		{"abcd", "ab", "abcd"},
		{"ab", "abcd", "abcd"},
		{"abc", "abx", "abcx"},
		{"x abc y", "ab z", "xabcyz"},
	} {
		for _, format := range []string{"delta", "hive"} {
			for _, atOnce := range []bool{true, false} {
				name := fmt.Sprintf("%v, %s, at once: %v", c, format, atOnce)
				root := store.Local(vfs.NewMemory(), "/lake")
				theirs := int64(-1)
				runTheirs := func() (err error) {
					if theirs < 0 {
						theirs, _, err = run(t, root, format, c.theirs)
					}
					return err
				}
				if !atOnce {
					require.NoError(t, runTheirs())
				}
				stored, known, err := run(t, &interrupted{root, runTheirs}, format, c.ours)
				require.NoError(t, err)
				require.ElementsMatch(t, strings.Split(c.want, ""), bodies(t, root), name)
				require.EqualValues(t, len(c.want), stored+theirs, name)
				require.EqualValues(t, len(strings.ReplaceAll(c.ours, " ", "")), stored+known, name)
			}
		}
	}
}

func TestFilesOfOneImportMayOverlap(t *testing.T) {
	for _, format := range []string{"delta", "hive"} {
		root := store.Local(vfs.NewMemory(), "/lake")
		stored, known, err := run(t, root, format, "abc ab abcd abx")
		require.NoError(t, err)
		require.Equal(t, []int64{5, 7}, []int64{stored, known})
		require.ElementsMatch(t, []string{"a", "b", "c", "d", "x"}, bodies(t, root))
	}
}

func TestAnArchiveImportThatDiedIsFinishedOnAnotherDay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		root := store.Local(vfs.NewMemory(), "/lake")
		_, _, err := run(t, &interrupted{root, func() error { return errors.New("down") }}, "hive", "ab")
		require.ErrorContains(t, err, "down")
		time.Sleep(48 * time.Hour)
		for range 2 {
			_, _, err = run(t, root, "hive", "ab")
			require.NoError(t, err)
		}
		require.Equal(t, []string{"a", "b"}, bodies(t, root))
		today, err := root.List(t.Context(), hive.DayFolder("logs", vector.DayOf(time.Now())), true)
		require.NoError(t, err)
		require.Len(t, today, 1)
	})
}
