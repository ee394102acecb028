package stored

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/prometheus/common/model"

	"github.com/otel-lakehouse/lakehouse/internal/read/serve/api"
)

// feed gives a selection's series their points, one series after another. It reads a block when the first series that
// needs it is near, and lets it go after the last. Files have their series in one order, so only few blocks are held.
// The next ones are read while the engine works on these.
type feed struct {
	*selection
	ctx context.Context
	// units are the series in order. Those of one unit must be made together.
	units [][]*found

	// at is the unit that was last asked for, and readUpTo the first whose blocks may not all be there.
	at, readUpTo int
	inUse        []*block
	batches      chan batch // nil until the reading begins
	stopReading  func()
}

// batch has the blocks that are first needed before some unit.
type batch struct {
	blocks []*block
	upTo   int
	err    error
}

// batchShare is the part of a query's memory that a batch is to take, and rememberedBytes the most that a selection may
// take for its points to be remembered. Any larger one has so many series in each block that it takes little time
// to read them again, beside what the engine does with them.
const batchShare, rememberedBytes = 8, 128 << 20

func newFeed(ctx context.Context, s *selection) *feed {
	f := &feed{selection: s, ctx: ctx, units: unitsOf(s.ordered), stopReading: func() {}}
	for _, b := range s.blocks {
		b.firstUse = len(f.units)
	}
	for place, unit := range f.units {
		for _, one := range unit {
			for _, of := range one.origins {
				for _, r := range of.runs {
					r.firstUse, r.lastUse = min(r.firstUse, place), place
				}
			}
		}
	}
	s.blocks = slices.DeleteFunc(s.blocks, func(b *block) bool { return b.firstUse == len(f.units) })
	slices.SortStableFunc(s.blocks, func(a, b *block) int { return cmp.Compare(a.firstUse, b.firstUse) })
	return f
}

// ready returns once the blocks of a unit have their points.
func (f *feed) ready(unit int) error {
	if f.batches == nil || unit < f.at {
		f.close()
		f.begin(unit)
	}
	f.at = unit
	for unit >= f.readUpTo {
		f.inUse = slices.DeleteFunc(f.inUse, func(b *block) bool { return b.lastUse < unit && f.letGo(b) })
		next, isOpen := <-f.batches
		if !isOpen {
			return f.ctx.Err()
		}
		if next.err != nil {
			return next.err
		}
		for _, b := range next.blocks {
			f.refusals.refuse(b.points.refusal)
		}
		f.inUse, f.readUpTo = append(f.inUse, next.blocks...), next.upTo
	}
	return nil
}

func (f *feed) letGo(b *block) bool {
	f.query.Release(b.held)
	b.points, b.held = nil, 0
	return true
}

// begin starts to read what a unit and the later ones need.
func (f *feed) begin(unit int) {
	ctx, cancel := context.WithCancel(f.ctx)
	batches, remembers := f.plan(unit)
	var reading sync.WaitGroup
	f.batches, f.readUpTo, f.stopReading = make(chan batch), unit, func() { cancel(); reading.Wait() }
	reading.Go(func() {
		defer close(f.batches)
		for _, next := range batches {
			next.err = f.fill(ctx, next.blocks, remembers)
			select {
			case f.batches <- next:
			case <-ctx.Done():
				return
			}
			if next.err != nil {
				return
			}
		}
	})
}

// plan cuts the blocks into batches, and reports whether they are few enough to be remembered.
func (f *feed) plan(unit int) (batches []batch, remembers bool) {
	most, size, total := int(f.query.Limits.Memory/batchShare), 0, 0
	batches = []batch{{upTo: len(f.units)}}
	for i, b := range f.blocks {
		if b.lastUse < unit {
			continue
		}
		if size > most && b.firstUse > max(f.blocks[i-1].firstUse, unit) {
			batches[len(batches)-1].upTo = b.firstUse
			batches, size = append(batches, batch{upTo: len(f.units)}), 0
		}
		last, own := &batches[len(batches)-1], b.size()
		last.blocks, size, total = append(last.blocks, b), size+own, total+own
	}
	return batches, total <= min(rememberedBytes, int(f.query.Limits.Memory))
}

func (f *feed) fill(ctx context.Context, blocks []*block, remembers bool) (err error) {
	defer f.query.Table.Recover(&err)
	var unknown []*block
	for _, b := range blocks {
		if b.points, _ = api.Recall[*blockPoints](f.query, *b.file.File, b.topic); b.points == nil {
			unknown = append(unknown, b)
		}
	}
	return f.load(ctx, unknown, remembers)
}

// close waits for the reading to stop, and gives back the memory of all points.
func (f *feed) close() {
	f.stopReading()
	for _, b := range f.blocks {
		f.letGo(b)
	}
	f.batches, f.inUse = nil, nil
}

// unitsOf puts each series by itself, but for the target_info of one job and instance, which are rivals.
func unitsOf(all []*found) (units [][]*found) {
	places := map[[2]string]int{}
	for i, one := range all {
		if slices.ContainsFunc(one.origins, func(of origin) bool { return of.number == presence }) {
			target := [2]string{one.labels.Get(model.JobLabel), one.labels.Get(model.InstanceLabel)}
			if place, hasRival := places[target]; hasRival {
				units[place] = append(units[place], one)
				continue
			}
			places[target] = len(units)
		}
		units = append(units, all[i:i+1:i+1])
	}
	return units
}
