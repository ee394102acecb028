package deltatable

import (
	"cmp"
	"context"

	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/digests"
)

// repeatForecast says whether a commit should look for repeats before its uploads too. That costs a second look at
// the log, and saves the uploads and their deletion if there are any. So it pays while most commits have some.
type repeatForecast struct {
	lastHadRepeats bool
	isRemaking     bool // the next commit is the rest of one that was refused
}

func (f *repeatForecast) expectsRepeats() bool { return f.lastHadRepeats && !f.isRemaking }
func (f *repeatForecast) refused()             { f.isRemaking = true }
func (f *repeatForecast) landed()              { *f = repeatForecast{lastHadRepeats: f.isRemaking} }

// searchEarly only saves work. The search that counts is the one just before each attempt at the commit.
func (p *pendingCommit) searchEarly(ctx context.Context, step table.Step, search *digests.Search) error {
	if err := p.log.CatchUp(ctx); err != nil {
		return err
	}
	if p.log.Txns[step.Writer].Version != step.From || p.log.Metadata.ID != p.tableID {
		return nil // The commit itself tells what has happened.
	}
	return p.checkNoRepeat(ctx, search)
}

func (p *pendingCommit) checkNoRepeat(ctx context.Context, search *digests.Search) error {
	places, err := search.Repeats(ctx)
	if err != nil || len(places) == 0 {
		return err
	}
	// The caller is about to forget its copy, so the other writer's must survive a power cut.
	return cmp.Or(p.log.Sync(), error(&table.RepeatError{Places: places}))
}

// deleteUploads deletes the files of a commit that was refused. A vacuum takes any that are left.
// It spares them while the version of its last attempt has not been read. That attempt may land late, or have
// landed already, and the repeats may then be this very commit's, found in a file that another writer has saved.
func (p *pendingCommit) deleteUploads(ctx context.Context) {
	if p.offeredAs > p.log.Version {
		return
	}
	var uploaded []store.Object
	for _, add := range p.adds {
		uploaded = append(uploaded, store.Object{Key: store.Unescape(add.Path)})
	}
	_, _ = table.DeleteAll(ctx, p.log.Store, uploaded, nil)
}
