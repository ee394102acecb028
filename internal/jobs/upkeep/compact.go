package upkeep

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"time"

	"github.com/otel-lakehouse/lakehouse/internal/foundation/chance"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	lake "github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/delta"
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
// Where files are too many for one merge, it merges them in parts, and then merges the parts.
func Compact(ctx context.Context, table *delta.Table, policy Policy, progress Progress) (Outcome, error) {
	c := compaction{table: table, progress: progress, outputs: map[string]bool{}}
	for {
		again, err := c.pass(ctx, policy)
		if err != nil || !again {
			return c.outcome, err
		}
	}
}

type compaction struct {
	table       *delta.Table
	view        *lake.Table
	progress    Progress
	done, total int64
	checked     time.Time
	outputs     map[string]bool // by path
	outcome     Outcome
}

// pass plans the merges and runs them. It reports whether any was partial.
func (c *compaction) pass(ctx context.Context, policy Policy) (again bool, err error) {
	c.view, err = view(ctx, c.table)
	if err != nil {
		return false, err
	}
	c.checked = time.Now()
	merges := policy.plan(c.view, time.Now())
	// Collectors that share a table then mostly work on different files.
	chance.Shuffle(ctx, merges)
	for _, m := range merges {
		c.total += sizeOf(m.inputs)
		again = again || m.partial
	}
	var faults []error
	for _, m := range merges {
		err := c.run(ctx, m)
		c.done += sizeOf(m.inputs)
		if err == nil || errors.Is(err, errOvertaken) {
			continue
		}
		faults = append(faults, err)
		if ctx.Err() != nil || len(faults) == 5 {
			break
		}
	}
	return again, errors.Join(faults...)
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
	began, key := time.Now(), lake.NewFileKey(ctx, c.view.Partitions, m.inputs[0].PartitionValues)
	var output *delta.Add
	// The store may call this twice. Each call reads the same inputs from the start.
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
	c.count(m, output)
	return c.table.CheckpointIfDue(ctx)
}

// count adds a merge to the outcome. A file that one pass made and the next merged is left out.
func (c *compaction) count(m merge, output *delta.Add) {
	for _, f := range m.inputs {
		if c.outputs[f.Path] {
			c.outcome.Added--
			c.outcome.AddedBytes -= f.Size
		} else {
			c.outcome.Removed++
			c.outcome.RemovedBytes += f.Size
		}
	}
	c.outputs[output.Path] = true
	c.outcome.Added++
	c.outcome.AddedBytes += output.Size
}

// explainMissing tells an input that another writer has since merged or dropped from one that is lost.
func (c *compaction) explainMissing(ctx context.Context, f lake.File) error {
	if err := c.table.Refresh(ctx); err != nil {
		return err
	}
	if !c.table.IsLive(f.Add) {
		return errOvertaken
	}
	return fmt.Errorf("%s is in the table's log but missing from the store; "+
		"put it back, or run lakehouse verify --repair to take it out of the table", c.table.Store.URL(f.Key))
}

func (c *compaction) write(ctx context.Context, to io.Writer, key string, m merge) (*delta.Add, error) {
	columns := lake.Without(c.view.Schema, c.view.Partitions)
	w, err := lake.NewSortedWriter(to, columns)
	if err != nil {
		return nil, err
	}
	var stated, newest int64
	counted := true
	done := c.done
	for f, read := range c.view.ScanFiles(ctx, m.inputs, columns, nil) {
		if err := c.stillWanted(ctx, m); err != nil {
			return nil, err
		}
		err := read(w.Add)
		if errors.Is(err, store.ErrNotFound) {
			return nil, c.explainMissing(ctx, f)
		}
		if err != nil {
			return nil, err
		}
		n, known := f.Rows()
		stated += n
		counted = counted && known
		newest = max(newest, f.Newest())
		done += f.Size
		c.progress.tell(done, c.total)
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
