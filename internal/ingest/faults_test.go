package ingest_test

import (
	"context"
	"errors"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/ingest"
	"github.com/otel-lakehouse/lakehouse/internal/storage/journal"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/storage/vfs"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rows"
)

const poison = "poison"

// poisoned returns ten logs, of which the last has a body that the tests choke on.
func poisoned(seed uint64) *request.Request {
	r := logs(seed)
	var last request.Record
	last.Walk(r, func() bool { return true })
	last.Log.Body().SetStr(poison)
	return r
}

func panicOnPoison(r *rows.Row) bool {
	if r.Log.Body().Str() == poison {
		panic("cannot convert")
	}
	return true
}

// chokingSink panics when it is to write a poisoned row.
type chokingSink struct{ *sink }

func (s chokingSink) Begin(day vector.Day, retry table.Retry) table.PendingCommit {
	return chokingCommit{s.sink.Begin(day, retry)}
}

type chokingCommit struct{ table.PendingCommit }

func (p chokingCommit) Write(ctx context.Context, batch arrow.RecordBatch) error {
	for i := range int(batch.NumRows()) {
		if vector.Text(vector.Named(batch, "otel_body"), i) == poison {
			panic("cannot encode")
		}
	}
	return p.PendingCommit.Write(ctx, batch)
}

func setAsideFiles(t *testing.T, s store.Store, ending string) (contents []string) {
	objects, err := s.List(t.Context(), "", true)
	require.NoError(t, err)
	for _, object := range objects {
		if filepath.Ext(object.Key) == ending {
			data, err := store.Get(t.Context(), s, object.Key)
			require.NoError(t, err)
			contents = append(contents, string(data))
		}
	}
	return contents
}

func TestARequestThatPanicsIsSetAsideWholeAndTheTableGoesOn(t *testing.T) {
	for cause, spoil := range map[string]func(*ingest.Table, *sink){
		"cannot convert": func(to *ingest.Table, _ *sink) { to.Layout.Where = panicOnPoison },
		"cannot encode":  func(to *ingest.Table, s *sink) { to.Sink = chokingSink{s} },
	} {
		for _, rowMemory := range []int{1, 1 << 20} {
			synctest.Test(t, func(t *testing.T) {
				var s sink
				o := options(t, &s)
				o.RowMemory = rowMemory
				spoil(&o.Tables[0], &s)
				engine := start(t, o)
				for _, r := range []*request.Request{logs(1), poisoned(2), logs(3), poisoned(4), poisoned(5), logs(6)} {
					require.NoError(t, engine.Accept(t.Context(), r))
				}
				require.NoError(t, engine.Stop(t.Context()))

				status := engine.Status().Tables[0]
				require.EqualValues(t, 30, s.rows.Load())
				require.Equal(t, ingest.Amount{Records: 30, Files: 3}, status.SetAside)
				require.Zero(t, status.Waiting)
				require.Contains(t, status.LastSetAside, cause)
				payload, err := poisoned(2).Proto()
				require.NoError(t, err)
				kept := setAsideFiles(t, o.SetAside, ".pb")
				require.Len(t, kept, 3)
				require.Equal(t, string(payload), kept[0])
				require.Contains(t, setAsideFiles(t, o.SetAside, ".json")[0], cause)
			})
		}
	}
}

func TestAnEntryThatCannotBeDecodedIsSetAside(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var s sink
		o := options(t, &s)
		kept, err := journal.Open(t.Context(), o.Journal)
		require.NoError(t, err)
		head := request.Head{Envelope: request.NewEnvelope(), Signal: request.Logs, Records: 7}
		require.NoError(t, kept.Append(t.Context(), func(journal.Result) {}, head.Encode(), []byte("\xffno protobuf")))
		require.NoError(t, kept.Close())

		engine := start(t, o)
		require.NoError(t, engine.Accept(t.Context(), logs(1)))
		require.NoError(t, engine.Stop(t.Context()))
		require.EqualValues(t, 10, s.rows.Load())
		require.Equal(t, ingest.Amount{Records: 7, Files: 1}, engine.Status().Tables[0].SetAside)
		require.Equal(t, []string{"\xffno protobuf"}, setAsideFiles(t, o.SetAside, ".pb"))
	})
}

func TestASenderThatAwaitsTheCommitHearsThatItsRequestWasSetAside(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := options(t, &sink{})
		o.AwaitCommit, o.Tables[0].Layout.Where = true, panicOnPoison
		engine := start(t, o)
		require.ErrorIs(t, engine.Accept(t.Context(), poisoned(1)), ingest.ErrSetAside)
		require.NoError(t, engine.Accept(t.Context(), logs(2)))
		require.NoError(t, engine.Stop(t.Context()))
	})
}

// stuckSink opens, and then does something other than commit.
type stuckSink struct {
	*sink
	instead func() error
}

func (s stuckSink) Begin(day vector.Day, retry table.Retry) table.PendingCommit {
	return stuckCommit{s.sink.Begin(day, retry), s.instead}
}

type stuckCommit struct {
	table.PendingCommit
	instead func() error
}

func (p stuckCommit) Commit(context.Context, table.Step) (table.Receipt, error) {
	return table.Receipt{}, p.instead()
}

func TestAStopEndsInTimeWhateverIsWrong(t *testing.T) {
	for name, instead := range map[string]func() error{
		"it fails and starts over":     func() error { return errors.New("broken") },
		"it panics":                    func() error { panic("no request is to blame") },
		"it starts over in silence":    func() error { return table.ErrMoved },
		"it is stuck in a system call": func() error { time.Sleep(time.Hour); return errors.New("late") },
	} {
		synctest.Test(t, func(t *testing.T) {
			o := options(t, &sink{})
			o.Tables[0].Sink = stuckSink{&sink{}, instead}
			engine := start(t, o)
			require.NoError(t, engine.Accept(t.Context(), logs(1)))
			began := time.Now()
			require.NoError(t, engine.Stop(t.Context()))
			require.Less(t, time.Since(began), 25*time.Second, name)
			require.EqualValues(t, 10, engine.Status().Tables[0].Waiting.Records)
			time.Sleep(time.Hour)
		})
	}
}

// troubledDisk meets some trouble before each sync of an entry.
type troubledDisk struct {
	vfs.FS
	trouble func() error
}

func (d troubledDisk) Append(name string) (vfs.File, error) {
	file, err := d.FS.Append(name)
	return troubledFile{file, d.trouble}, err
}

type troubledFile struct {
	vfs.File
	trouble func() error
}

func (f troubledFile) Sync() error {
	if err := f.trouble(); err != nil {
		return err
	}
	return f.File.Sync()
}

func hangForAnHour() error {
	time.Sleep(time.Hour)
	return nil
}

func TestARequestThatOutwaitsAHungDiskIsAnsweredAndStoredWhole(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var s sink
		o := options(t, &s)
		o.Journal.FS = troubledDisk{o.Journal.FS, hangForAnHour}
		engine := start(t, o)
		ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
		defer cancel()
		require.ErrorIs(t, engine.Accept(ctx, logs(1)), ingest.ErrUndecided)
		err := engine.Accept(t.Context(), logs(2))
		require.True(t, strings.Contains(err.Error(), "disk does not answer") && engine.Status().Refusing)
		time.Sleep(time.Hour)
		require.NoError(t, engine.Stop(t.Context()))
		require.EqualValues(t, 10, s.rows.Load())
	})
}

func TestACancelledRequestStillShowsThatTheDiskFails(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := options(t, &sink{})
		o.Journal.FS = troubledDisk{o.Journal.FS, func() error { return syscall.EIO }}
		engine := start(t, o)
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		require.ErrorIs(t, engine.Accept(ctx, logs(1)), syscall.EIO)
		require.True(t, engine.Status().Refusing)
		require.NoError(t, engine.Stop(t.Context()))
	})
}
