package ingest

import (
	"context"
	"time"

	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
)

// longestStreak is how long some work may fail while the lake answers, before its entries are set aside instead.
const longestStreak = time.Minute

// streak is a run of failures for which no outage is to blame. Only a feed's worker touches it.
type streak struct{ since time.Time }

// hasLasted notes a failure, and reports whether it is one too many.
func (s *streak) hasLasted(ctx context.Context, lake store.Store) bool {
	if _, outage := lake.List(ctx, "", false); outage != nil {
		s.end()
		return false
	}
	if s.since.IsZero() {
		s.since = time.Now()
	}
	return time.Since(s.since) >= longestStreak
}

func (s *streak) end() { s.since = time.Time{} }
