package deltatable

import (
	"context"
	"iter"

	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/delta"
)

func (t *deltaTable) History(ctx context.Context) iter.Seq2[table.PastCommit, error] {
	return func(yield func(table.PastCommit, error) bool) {
		for entry, err := range delta.History(ctx, t.log.Store) {
			if err != nil {
				yield(table.PastCommit{}, err)
				return
			}
			if !yield(t.pastCommit(ctx, entry)) {
				return
			}
		}
	}
}

func (t *deltaTable) pastCommit(ctx context.Context, entry *delta.Entry) (past table.PastCommit, err error) {
	info := entry.Info()
	past = table.PastCommit{Version: entry.Version, Operation: info.Text("operation"), Engine: info.Text("engineInfo")}
	for _, line := range entry.Lines {
		if line.Remove != nil {
			past.FilesRemoved++
		}
		if line.Add == nil {
			continue
		}
		past.FilesAdded++
		past.BytesAdded += line.Add.Size
		if line.Add.DataChange {
			rows, _ := delta.LiveRows(line.Add.Stats, line.Add.DeletionVector)
			past.RowsAdded += rows
		}
	}
	past.Time, err = entry.Time(ctx, t.log.Store)
	return past, err
}
