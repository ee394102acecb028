package iceberg

import (
	"context"
	"strings"

	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/delta"
)

// rewriteFilesOfDeltaRS writes anew the files that delta-rs has left in place of others, and reports whether it tried.
//
// Such a file asks Arrow readers for string views, and PyIceberg cannot join those to the strings of other files.
// So one DELETE in a notebook would make the whole mirror unreadable there. If the rewrite fails, the mirror still
// goes on, since all other engines read the file as it is.
func (m *Mirror) rewriteFilesOfDeltaRS(ctx context.Context, entries []*delta.Entry) (hasTried bool) {
	keys := map[string]bool{}
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Info().Text("engineInfo"), "delta-rs") {
			continue
		}
		c, err := m.changeOf(entry)
		if err != nil || len(c.removed) == 0 { // Following the entry reports the error.
			continue
		}
		for key := range c.added {
			keys[key] = true
		}
	}
	if len(keys) == 0 {
		return false
	}
	_, _ = m.rewrite(ctx, func(f table.File) bool { return keys[f.Key] && !f.ForIceberg }, nil)
	return true
}
