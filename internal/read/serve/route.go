package serve

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/otel-lakehouse/lakehouse/internal/read/serve/api"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/records"
)

// route runs one handler of an API under the limits.
type route struct {
	*Server
	api     api.API
	handler api.Handler
}

const (
	largestForm = 1 << 20
	// transferTime is how long a client may take to send its form, and again to take its answer.
	transferTime = 30 * time.Second
	// statusClientLeft is nginx's, and appears only in the metrics.
	statusClientLeft = 499
)

func (r route) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	if err := readForm(w, request); err != nil {
		r.failure(request, err).send(w)
		return
	}
	limits := r.config.Limits
	ctx, cancel := context.WithTimeoutCause(request.Context(), limits.Time, limits.TooSlow())
	defer cancel()
	select {
	case r.turns <- struct{}{}:
	case <-ctx.Done():
		const flag = "--max-concurrent"
		const busy = "the query waited %v for its turn; the server runs %d at once, which is the limit of %s"
		message := fmt.Sprintf(busy, limits.Time, cap(r.turns), flag)
		r.metrics.refused.WithLabelValues(flag).Inc()
		r.failure(request, &api.Error{Status: http.StatusServiceUnavailable, Message: message}).send(w)
		return
	}
	endTurn := sync.OnceFunc(func() { <-r.turns })
	defer endTurn()
	answer := r.replyTo(ctx, request)
	// A slow client keeps no query waiting, for as long as there is other memory for its answer.
	if size := int64(len(answer.data)); r.unsent.TryAcquire(size) {
		defer r.unsent.Release(size)
		endTurn()
	}
	answer.send(w)
}

func (r route) replyTo(ctx context.Context, request *http.Request) reply {
	body, err := r.answer(ctx, request)
	if err != nil {
		err = cmp.Or(context.Cause(ctx), err)
	}
	return r.replyWith(request, body, err)
}

func (r route) replyWith(request *http.Request, body any, err error) reply {
	if err != nil {
		return r.failure(request, err)
	}
	encoded, err := encode(http.StatusOK, body)
	if err != nil {
		return r.failure(request, err)
	}
	return encoded
}

func readForm(w http.ResponseWriter, request *http.Request) error {
	connection := http.NewResponseController(w)
	_ = connection.SetReadDeadline(time.Now().Add(transferTime))
	request.Body = http.MaxBytesReader(w, request.Body, largestForm)
	if err := request.ParseForm(); err != nil {
		return api.Invalid("the parameters cannot be read, or take more than %d bytes: %v", largestForm, err)
	}
	_ = connection.SetReadDeadline(time.Time{}) // If it passed, the client would seem to have left.
	return nil
}

// mostTries is how often a query begins anew because files were vacuumed or rewritten under it.
const mostTries = 5

// answer gives each try one snapshot, so a compaction can neither double a row nor hide one.
func (r route) answer(ctx context.Context, request *http.Request) (body any, _ error) {
	notBefore := time.Now().Add(-freshFor)
	for try := 1; ; try++ {
		t, err := r.tables[r.api.Signal].since(ctx, notBefore)
		if err != nil {
			return nil, err
		}
		budget := &records.Budget{Limits: r.config.Limits}
		t.Budget = budget
		q := &api.Query{Request: request, Budget: budget, Table: t, Lookback: r.config.Lookback, Cache: r.files}
		if offset := r.config.LatencyOffset; offset > 0 {
			q.Filled = time.Now().Add(-offset).Truncate(time.Second)
		}
		body, err = r.handler(ctx, q)
		r.metrics.rows.WithLabelValues(r.api.Name).Add(float64(budget.RowsRead))
		if !table.IsOutdated(err) || try == mostTries {
			return body, err
		}
		notBefore = time.Now()
	}
}

func (r route) failure(request *http.Request, err error) reply {
	status := http.StatusInternalServerError
	var refusal *api.Error
	var passed *records.LimitError
	switch {
	case request.Context().Err() != nil:
		return reply{status: statusClientLeft}
	case errors.As(err, &passed):
		status, err = http.StatusUnprocessableEntity, passed
		r.metrics.refused.WithLabelValues(passed.Flag).Inc()
	case errors.As(err, &refusal):
		status, err = refusal.Status, refusal
	default:
		r.config.Log.Error("A query failed", "route", request.Pattern, "error", err)
	}
	encoded, _ := encode(status, r.api.Failure(status, err.Error())) // Texts and numbers always encode.
	return encoded
}
