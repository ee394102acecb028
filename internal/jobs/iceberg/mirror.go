// Package iceberg keeps an Iceberg table, of format 2, over a Delta table's own Parquet files.
//
// Delta is the truth, and the mirror follows its log. A publish takes these steps:
//
//  1. It reads the newest metadata/v<N>.metadata.json, which names the last Delta version that it covers (head.go).
//  2. It reads the log's later entries, and turns each run of them into a change of files (follow.go).
//     Deletion vectors (deletions.go) and a log that was cleaned up (gap.go) take more than that.
//  3. Each change becomes a snapshot: new manifests, and a list of them (snapshot.go).
//  4. It creates v<N+1>.metadata.json with put-if-absent. If another publisher was first, it begins again.
//
// So any number of processes may publish, and die at any point. What they leave is deleted later (tidy.go).
// A catalog only ever gets copies of snapshots that are published in this way (catalog*.go).
package iceberg

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/otel-lakehouse/lakehouse/internal/foundation/retry"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table"
)

// Mirror is the mirror of one table, which need not exist yet. It is for one goroutine.
type Mirror struct {
	// AzureAccount is needed to begin a mirror in Azure, unless the lake's URL has it.
	AzureAccount string

	root   store.Store
	ref    table.Ref
	folder store.Store

	head      *head // as last read; nil if there is none
	manifests manifestCache
}

// New returns the mirror of a Delta table in the lake under root. It makes no request.
func New(root store.Store, ref table.Ref) *Mirror {
	return &Mirror{root: root, ref: ref, folder: store.Sub(root, ref.Folder), manifests: manifestCache{}}
}

var (
	// ErrNoMirror means that the table has no mirror of ours.
	ErrNoMirror = errors.New("the table has no Iceberg mirror; lakehouse iceberg begins one")
	// errForeignCommit means that another engine has changed the mirror, which is to be read only.
	errForeignCommit = errors.New("another engine has committed to the Iceberg mirror, so mirroring has stopped")
)

// Status describes a mirror.
type Status struct {
	// Metadata is the URL of its newest metadata file, and Version is that file's number.
	Metadata              string
	Version, DeltaVersion int64
}

// Status reads the mirror as it is.
func (m *Mirror) Status(ctx context.Context) (Status, error) {
	if err := m.refresh(ctx); err != nil {
		return Status{}, err
	}
	if m.head == nil {
		return Status{}, ErrNoMirror
	}
	return m.head.status(), nil
}

// Publish brings the mirror level with the table, and begins it if need be.
// It returns table.ErrEmpty for a table without commits.
func (m *Mirror) Publish(ctx context.Context) (Status, error) {
	return m.publish(ctx, publishing{keep: keepSnapshots})
}

// PublishUnlessWithin is Publish, unless some process has published within a time. So collectors share the work.
func (m *Mirror) PublishUnlessWithin(ctx context.Context, recent time.Duration) error {
	_, err := m.publish(ctx, publishing{keep: keepSnapshots, unlessWithin: recent})
	return err
}

// Update is Publish for a command that has changed a table. It does nothing unless the table has a mirror.
func (m *Mirror) Update(ctx context.Context) error {
	_, err := m.Status(ctx)
	if errors.Is(err, ErrNoMirror) {
		return nil
	}
	if err == nil {
		_, err = m.Publish(ctx)
	}
	return err
}

// publishing says how to publish.
type publishing struct {
	keep         time.Duration // a snapshot, once it is no longer the newest
	unlessWithin time.Duration
	afresh       bool // without what is left of the mirror's files
}

var (
	errOvertaken = errors.New("other publishers were first each time")
	errLogUnread = errors.New("the mirror is held back, since the Delta log could not be read")
	errBehind    = errors.New("the mirror has more to publish")
)

var raceRetries = retry.Policy{
	FirstPause: 10 * time.Millisecond, LongestPause: time.Second, MaxAttempts: 10,
	Retryable: func(err error) bool { return errors.Is(err, errOvertaken) || errors.Is(err, errLogUnread) },
}

func (m *Mirror) publish(ctx context.Context, how publishing) (Status, error) {
	err := errBehind
	for errors.Is(err, errBehind) {
		err = raceRetries.Do(ctx, func() error { return m.publishOnce(ctx, how) })
		how.afresh, how.unlessWithin = false, 0
	}
	if err != nil {
		return Status{}, err
	}
	return m.head.status(), m.pointHint(ctx)
}

// publishOnce makes at most one new version. It returns errBehind if another must follow.
func (m *Mirror) publishOnce(ctx context.Context, how publishing) error {
	if err := m.refresh(ctx); err != nil {
		return err
	}
	if age := time.Since(time.UnixMilli(m.lastUpdated())); age >= 0 && age < how.unlessWithin {
		return nil
	}
	began := time.Now().Round(0) // by the wall clock, which also runs while a machine is suspended
	v, err := m.newVersion(ctx, how)
	if errors.Is(err, errDamaged) {
		how.afresh = true
		v, err = m.newVersion(ctx, how)
	}
	if err != nil {
		return err
	}
	if !v.builder.HasChanges() {
		return nil
	}
	if time.Since(began) > table.MaxPendingAge {
		return table.ErrStale
	}
	if err := m.commit(ctx, v); err != nil {
		return err
	}
	if v.behind {
		return errBehind
	}
	return nil
}

// startOver is the advice in every error that lasts until the mirror is made anew.
func (m *Mirror) startOver() string {
	return fmt.Sprintf("to begin the mirror anew, delete %s, and if a catalog has the table, run %s",
		m.folder.URL(table.MirrorFolder), m.unregisterCommand())
}
