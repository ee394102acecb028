package simulation

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/otel-lakehouse/lakehouse/internal/jobs/iceberg"
	"github.com/otel-lakehouse/lakehouse/internal/jobs/iceberg/icebergtest"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/delta"
	"github.com/otel-lakehouse/lakehouse/internal/table/laketable"
)

// mirror publishes the tables' Iceberg mirrors some times, while the other publishers do.
func (a *actor) mirror(rounds int) {
	for rounds > 0 {
		a.live(func(p *process) {
			mirrors := p.mirrors()
			for ; rounds > 0 && p.sleep(p.ctx, a.duration(pick(a.dice, time.Minute, 15*time.Hour))); rounds-- {
				if p.world.impatient && p.oneIn(2) {
					p.cleanUpLogs()
				}
				p.publish(mirrors)
			}
		})
	}
}

// cleanUpLogs acts as another engine, which does not bring the mirrors level first.
func (p *process) cleanUpLogs() {
	root := p.open("lake")
	for _, t := range p.world.tables {
		log := delta.NewTable(store.Sub(root, t.Name))
		err := log.Refresh(p.ctx)
		if err == nil {
			_, err = log.CleanUp(p.ctx)
		}
		p.explain("clean up", err)
	}
}

func (p *process) mirrors() (mirrors []*iceberg.Mirror) {
	root := p.open("lake")
	for _, t := range p.world.tables {
		mirrors = append(mirrors, iceberg.New(root, table.Delta.Ref(t.Name)))
	}
	return mirrors
}

func (p *process) publish(mirrors []*iceberg.Mirror) {
	for i, mirror := range mirrors {
		_, err := mirror.Publish(p.ctx)
		if err == nil && p.oneIn(3) {
			err = mirror.Tidy(p.ctx)
		}
		if !errors.Is(err, table.ErrEmpty) {
			p.explain("publish", err)
		}
		p.Yield("published")
		p.world.watchMirror(p.world.tables[i].Name)
	}
}

// watchMirror fails if a mirror shows an earlier version of its table than it once did, or only a part of one.
func (w *world) watchMirror(name string) {
	if w.oneMachine {
		return // A power cut may take back a version whose writer had not yet synced it.
	}
	metadata, err := icebergtest.Newest(context.Background(), store.Sub(w.inspect("lake"), name))
	if metadata == nil {
		w.fail(err)
		return
	}
	shown := icebergtest.DeltaVersion(metadata.CurrentSnapshot())
	if metadata.CurrentSnapshot().Summary.Properties["lakehouse.incomplete"] != "" {
		w.fail(fmt.Errorf("the mirror of %s shows only a part of version %d", name, shown))
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if shown < w.mirrorShowed[name] {
		const fault = "the mirror of %s went back from version %d to %d"
		w.unexplained = append(w.unexplained, fmt.Errorf(fault, name, w.mirrorShowed[name], shown))
	}
	w.mirrorShowed[name] = shown
}

// checkMirror holds that every kept snapshot can be read, and that the newest has the table's files.
func (w *world) checkMirror(name string) error {
	ctx, folder := context.Background(), store.Sub(w.inspect("lake"), name)
	t, err := laketable.Open(ctx, w.inspect("lake"), table.Delta.Ref(name), table.View{})
	if errors.Is(err, table.ErrEmpty) {
		return nil
	}
	metadata, mirrorErr := icebergtest.Newest(ctx, folder)
	if err != nil || metadata == nil {
		return errors.Join(fmt.Errorf("%s has no mirror", name), err, mirrorErr)
	}
	var shown, live []string
	for _, snapshot := range metadata.Snapshots() {
		shown, err = icebergtest.Files(ctx, folder, &snapshot)
		if err != nil {
			return fmt.Errorf("the mirror of %s, at version %d: %w", name, icebergtest.DeltaVersion(&snapshot), err)
		}
	}
	for _, f := range t.Files {
		live = append(live, f.Key)
	}
	slices.Sort(live)
	if !slices.Equal(shown, live) {
		return fmt.Errorf("the mirror of %s shows %q, but the table has %q", name, shown, live)
	}
	return nil
}
