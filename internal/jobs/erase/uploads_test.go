package erase

import (
	"context"
	"errors"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/jobs/archive"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/tabletest"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/rowstest"
)

const logsFolder, analyticsFolder = "archive/logs/", "archive/g_analytics/"

// pausedAt returns a store that calls pause at the last moment of its first write into a folder.
// With dies, the write lands, but its job can do nothing more.
func pausedAt(root store.Store, folder string, dies bool, pause func()) store.Store {
	var paused bool
	return tabletest.Watched{Store: root, Before: func(_, key string) error {
		if paused && dies {
			return errors.New("the process is dead")
		}
		if !paused && strings.HasPrefix(key, folder) {
			paused = true
			pause()
		}
		return nil
	}}
}

func unarchivedEstate(t *testing.T) estate {
	e := newEstate(t, table.Delta)
	e.logs.Commit(t, rowstest.Logs("a user.id=u event.name=buy", "gone event.name=buy user.id="+victim))
	return e
}

func (e estate) archive() {
	_, err := e.archivalJob().Run(e.Context())
	require.NoError(e, err)
}

func (e estate) replicateTo(replica store.Store) error {
	_, err := archive.Replicate(e.Context(), e.cold, replica, "w", nil)
	return err
}

func whetherItDies(t *testing.T, test func(t *testing.T, dies bool)) {
	for _, dies := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) { test(t, dies) })
	}
}

// requireCaughtUp checks that the victim is gone at once, and that the jobs' next runs lose no other row.
func (e estate) requireCaughtUp(bodies string) {
	e.Helper()
	require.Empty(e, e.holders())
	e.archiveAndReplicate()
	requireBodies(e.T, bodies, e.lake, e.cold, e.replica)
	require.Empty(e, e.holders())
	for key := range e.contents() {
		require.NotContains(e, key, "/uploads/")
	}
}

func TestAnArchivedFileThatIsOnItsWayDuringAnErasureNeverLands(t *testing.T) {
	whetherItDies(t, func(t *testing.T, dies bool) {
		e := unarchivedEstate(t)
		job := e.archivalJob()
		job.To = pausedAt(e.cold, logsFolder, dies, func() { mustRun(t, e.job(true)) })
		_, err := job.Run(t.Context())
		require.Equal(t, dies, err != nil, err)
		e.requireCaughtUp("a")
	})
}

func TestACopyThatIsOnItsWayDuringAnErasureNeverLands(t *testing.T) {
	for _, folder := range []string{logsFolder, analyticsFolder} {
		whetherItDies(t, func(t *testing.T, dies bool) {
			e := unarchivedEstate(t)
			e.archive()
			err := e.replicateTo(pausedAt(e.replica, folder, dies, func() { mustRun(t, e.job(true)) }))
			require.Equal(t, dies, err != nil, err)
			require.Empty(t, e.holders())
			time.Sleep(archive.NoticeLife) // The upload's second attempt has posted its notice again.
			e.requireCaughtUp("a")
		})
	}
}

func TestACopyThatWasReadBeforeAnErasureIsMadeAgain(t *testing.T) {
	whetherItDies(t, func(t *testing.T, dies bool) {
		e := unarchivedEstate(t)
		e.archive()
		// The first file's bytes have been read, and its notice is not there yet.
		err := e.replicateTo(pausedAt(e.replica, "_lakehouse/uploads/", dies, func() { mustRun(t, e.job(true)) }))
		require.Equal(t, dies, err != nil, err)
		require.Empty(t, e.holders())
		time.Sleep(archive.NoticeLife)
		e.requireCaughtUp("a")
	})
}

// eraseBeside returns a pause during which an erasure begins, and a function that waits for its end.
func (e estate) eraseBeside(length time.Duration) (pause, wait func()) {
	var erasure sync.WaitGroup
	var err error
	var warnings []string
	job := e.job(false) // A purge would delete the paused write's unfinished file.
	job.Warn = func(text string) { warnings = append(warnings, text) }
	pause = func() {
		erasure.Go(func() { _, err = run(e.Context(), job) })
		time.Sleep(length)
	}
	return pause, func() {
		erasure.Wait()
		require.NoError(e, err)
		require.Contains(e, strings.Join(warnings, "\n"), "Waiting for a job that is storing file:///data/")
		mustRun(e.T, Job{Lake: e.lake, Condition: isVictim, Purge: true})
	}
}

func TestAnErasureWaitsForASummaryThatIsOnItsWay(t *testing.T) {
	whetherItDies(t, func(t *testing.T, dies bool) {
		e := unarchivedEstate(t)
		pause, wait := e.eraseBeside(time.Minute)
		job := e.archivalJob()
		job.To = pausedAt(e.cold, analyticsFolder, dies, pause)
		_, err := job.Run(t.Context())
		require.Equal(t, dies, err != nil, err)
		wait()
		e.requireCaughtUp("a")
	})
}

// outdateReplica rewrites the archive's logs, so that the next replication replaces the replica's.
func (e estate) outdateReplica() {
	mustRun(e.T, Job{Lake: e.lake, Copies: []store.Store{e.cold}, Condition: having("event.name", "see")})
}

func TestAnErasureWaitsForACopyThatReplacesAnother(t *testing.T) {
	whetherItDies(t, func(t *testing.T, dies bool) {
		e := fullEstate(t, table.Delta)
		e.outdateReplica()
		pause, wait := e.eraseBeside(time.Minute)
		err := e.replicateTo(pausedAt(e.replica, logsFolder, dies, pause))
		require.Equal(t, dies, err != nil, err)
		wait()
		e.requireCaughtUp("a")
	})
}

func TestAReplicationThatOutlastsTheWaitMendsItsCopy(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e := fullEstate(t, table.Delta)
		e.outdateReplica()
		pause, wait := e.eraseBeside(2 * archive.NoticeLife)
		require.NoError(t, e.replicateTo(pausedAt(e.replica, logsFolder, false, pause)))
		wait()
		e.requireCaughtUp("a")
	})
}

func TestAnIndexThatWasMadeBeforeAnErasureKeepsNoValue(t *testing.T) {
	const indexFolder = "_lakehouse/index/logs/"
	replicatedWithoutIndex := func(t *testing.T) estate {
		e := fullEstate(t, table.Delta)
		require.NoError(t, e.replica.Delete(t.Context(), indexFolder+"2000-01.json.gz"))
		return e
	}
	whetherItDies(t, func(t *testing.T, dies bool) {
		e := replicatedWithoutIndex(t)
		pause, wait := e.eraseBeside(time.Minute)
		require.NoError(t, e.replicateTo(pausedAt(e.replica, indexFolder, dies, pause)))
		wait()
		require.Empty(t, e.holders())
	})
	whetherItDies(t, func(t *testing.T, dies bool) {
		e := replicatedWithoutIndex(t)
		beforeNotice := pausedAt(e.replica, "_lakehouse/uploads/", dies, func() { mustRun(t, e.job(true)) })
		require.NoError(t, e.replicateTo(beforeNotice))
		require.Contains(t, e.contents(), "replica/"+indexFolder+"2000-01.json.gz")
		require.Empty(t, e.holders())
	})
}

// unconditional is a store that cannot create.
type unconditional struct{ store.Store }

func (unconditional) CheckCreate(context.Context) error { return store.ErrUnconditional }

func (unconditional) Create(context.Context, string, store.Content) error {
	return store.ErrUnconditional
}

func TestAReplicaWithoutConditionalWritesIsWaitedFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e := unarchivedEstate(t)
		e.replica = unconditional{e.replica}
		e.archive()
		pause, wait := e.eraseBeside(time.Minute)
		require.NoError(t, e.replicateTo(pausedAt(e.replica, logsFolder, false, pause)))
		wait()
		e.requireCaughtUp("a")
	})
}

func TestANoticeOfVersionOneIsSettled(t *testing.T) {
	e := fullEstate(t, table.Delta)
	notice := `{"version":1,"key":"archive/taken","standIn":"UEFSMQ=="}`
	require.NoError(t, e.cold.Put(t.Context(), "_lakehouse/uploads/1.json", store.Bytes([]byte(notice))))
	mustRun(t, e.job(false))
	require.Equal(t, "PAR1", e.contents()["cold/archive/taken"])
	require.NotContains(t, e.contents(), "cold/_lakehouse/uploads/1.json")
}
