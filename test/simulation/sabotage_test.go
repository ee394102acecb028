package simulation

import (
	"context"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/vector"
	"github.com/otel-lakehouse/lakehouse/internal/table"
)

// sabotage takes a safeguard out, to show that the model notices.
type sabotage struct{ noSync, noTxnCheck, noRepeatCheck, noSavedDigests, noNotices bool }

// forgetfulSink hides how far the writer has come.
type forgetfulSink struct{ table.Sink }

func (forgetfulSink) Position(context.Context, string) (int64, error) { return 0, nil }

func (s forgetfulSink) Begin(day vector.Day, retry table.Retry) table.PendingCommit {
	return forgetfulCommit{s.Sink.Begin(day, retry), s.Sink}
}

type forgetfulCommit struct {
	table.PendingCommit
	sink table.Sink
}

func (p forgetfulCommit) Commit(ctx context.Context, step table.Step) (_ table.Receipt, err error) {
	step.From, err = p.sink.Position(ctx, step.Writer)
	if err != nil {
		return table.Receipt{}, err
	}
	step.Requests = nil // They too would show that the table has the rows.
	return p.PendingCommit.Commit(ctx, step)
}

// trustingSink does not look for other collectors' copies of a request.
type trustingSink struct{ table.Sink }

func (s trustingSink) Begin(day vector.Day, retry table.Retry) table.PendingCommit {
	return trustingCommit{s.Sink.Begin(day, retry)}
}

type trustingCommit struct{ table.PendingCommit }

func (p trustingCommit) Commit(ctx context.Context, step table.Step) (table.Receipt, error) {
	step.Window = 0
	return p.PendingCommit.Commit(ctx, step)
}
