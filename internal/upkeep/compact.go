package upkeep

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"github.com/otel-lakehouse/lakehouse/internal/delta"
	"github.com/otel-lakehouse/lakehouse/internal/lake"
)

// Outcome counts what a job did.
type Outcome struct {
	Removed, Added           int // files
	RemovedBytes, AddedBytes int64
}

// Progress is told how much of a job's work is done. It may be nil.
type Progress func(done, total int64)

func (p Progress) tell(done, total int64) {
	if p != nil {
		p(done, total)
	}
}

var errOvertaken = errors.New("another writer removed an input")

func view(ctx context.Context, table *delta.Table) (*lake.Table, error) {
	if err := table.Refresh(ctx); err != nil {
		return nil, err
	}
	if !table.Exists() {
		return &lake.Table{}, nil
	}
	if err := table.CheckWritable(); err != nil {
		return nil, err
	}
	return lake.FromSnapshot(lake.Ref{Format: lake.Delta}, table.Store, table.Snapshot)
}

// Compact merges small files, one merge at a time. A merge that fails stops no other.
func Compact(ctx context.Context, table *delta.Table, policy Policy, progress Progress) (Outcome, error) {
	t, err := view(ctx, table)
	if err != nil {
		return Outcome{}, err
	}
	merges := policy.plan(t, time.Now())
	// Collectors that share a table then mostly work on different files.
	rand.Shuffle(len(merges), func(i, j int) { merges[i], merges[j] = merges[j], merges[i] })
	c := compaction{table: table, view: t, progress: progress, checked: time.Now()}
	for _, m := range merges {
		c.total += sizeOf(m.inputs)
	}
	var faults []error
	for _, m := range merges {
		if err := c.run(ctx, m); err != nil && !errors.Is(err, errOvertaken) {
			if faults = append(faults, err); ctx.Err() != nil || len(faults) == 5 {
				break
			}
		}
	}
	return c.outcome, errors.Join(faults...)
}

type compaction struct {
	table       *delta.Table
	view        *lake.Table
	progress    Progress
	done, total int64
	checked     time.Time
	outcome     Outcome
}

// recheckEvery is how long two collectors can be at the same merge after one has finished it.
const recheckEvery = 5 * time.Second

func (c *compaction) stillWanted(ctx context.Context, m merge) error {
	if time.Since(c.checked) >= recheckEvery {
		if err := c.table.Refresh(ctx); err != nil {
			return err
		}
		c.checked = time.Now()
	}
	if !allLive(c.table.Snapshot, m.inputs) {
		return errOvertaken
	}
	return nil
}

func allLive(s *delta.Snapshot, files []lake.File) bool {
	return !slices.ContainsFunc(files, func(f lake.File) bool { return !s.IsLive(f.Add) })
}

func (c *compaction) run(ctx context.Context, m merge) error {
	if err := c.stillWanted(ctx, m); err != nil {
		return err
	}
	began, key := time.Now(), lake.NewFileKey(c.view.Partitions, m.inputs[0].PartitionValues)
	var output *delta.Add
	err := c.table.Store.Put(ctx, key, func(to io.Writer) (err error) {
		output, err = c.write(ctx, to, key, m)
		return err
	})
	if err != nil {
		return err
	}
	change := &delta.Change{
		Operation: "OPTIMIZE", Rearranges: true, Add: []*delta.Add{output},
		Metrics: map[string]int64{
			"numAddedFiles": 1, "numAddedBytes": output.Size, "numRemovedFiles": int64(len(m.inputs)), "numRemovedBytes": sizeOf(m.inputs),
		},
	}
	for _, f := range m.inputs {
		change.Remove = append(change.Remove, f.Add)
	}
	named := false // a commit may name the output
	plan := func(s *delta.Snapshot) (*delta.Change, error) {
		switch {
		case s.IsLive(output):
			return nil, nil
		case !allLive(s, m.inputs):
			return nil, errOvertaken
		case lake.Age(began) > lake.MaxDraftAge:
			return nil, lake.ErrStale
		}
		named = true
		return change, nil
	}
	if _, err := c.table.Commit(ctx, plan); err != nil {
		if !named {
			_ = c.table.Store.Delete(ctx, key) // Failing that, a vacuum takes it.
		}
		return err
	}
	o := &c.outcome
	o.Removed, o.RemovedBytes, o.Added, o.AddedBytes = o.Removed+len(m.inputs), o.RemovedBytes+sizeOf(m.inputs), o.Added+1, o.AddedBytes+output.Size
	return c.table.CheckpointIfDue(ctx)
}

func (c *compaction) write(ctx context.Context, to io.Writer, key string, m merge) (*delta.Add, error) {
	columns := lake.Without(c.view.Schema, c.view.Partitions)
	w, err := lake.NewSortedWriter(to, columns)
	if err != nil {
		return nil, err
	}
	var stated, newest int64
	counted := true
	for _, f := range m.inputs {
		if err := c.stillWanted(ctx, m); err != nil {
			return nil, err
		}
		if err := c.view.Scan(ctx, f, columns, nil, w.Add); err != nil {
			return nil, err
		}
		n, known := f.Rows()
		stated, counted, newest = stated+n, counted && known, max(newest, f.Newest())
		c.done += f.Size
		c.progress.tell(c.done, c.total)
	}
	if err := errors.Join(w.Flush(), w.Close(nil)); err != nil {
		return nil, err
	}
	if counted && stated != w.Stats().Rows {
		return nil, fmt.Errorf("files near %s hold %d rows, but the log says %d; run lakehouse verify", m.inputs[0].Key, w.Stats().Rows, stated)
	}
	tags := map[string]*string{tierTag: new(strconv.Itoa(m.tier)), lake.NewestTag: new(strconv.FormatInt(newest, 10))}
	if day := m.inputs[0].Tag(lake.IngestDayTag); day != "" {
		tags[lake.IngestDayTag] = &day
	}
	return lake.NewAdd(key, m.inputs[0].PartitionValues, tags, w.Writer), nil
}
