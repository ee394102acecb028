package serve

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/otel-lakehouse/lakehouse/internal/read/serve/api"
	"github.com/otel-lakehouse/lakehouse/internal/table"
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
		r.fail(w, request, err)
		return
	}
	limits := r.config.Limits
	ctx, cancel := context.WithTimeoutCause(request.Context(), limits.Time, limits.TooSlow())
	defer cancel()
	select {
	case r.turns <- struct{}{}:
		defer func() { <-r.turns }() // The answer takes memory until it is sent.
	case <-ctx.Done():
		const flag = "--max-concurrent"
		const busy = "the query waited %v for its turn; the server runs %d at once, which is the limit of %s"
		message := fmt.Sprintf(busy, limits.Time, cap(r.turns), flag)
		r.fail(w, request, &api.Error{Status: http.StatusServiceUnavailable, Message: message, Flag: flag})
		return
	}
	body, err := r.answer(ctx, request)
	if err == nil {
		err = write(w, http.StatusOK, body)
	} else if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	if err != nil {
		r.fail(w, request, err)
	}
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
		budget := &api.Budget{Limits: r.config.Limits}
		t.Count = budget.Read
		q := &api.Query{Request: request, Budget: budget, Table: t, Lookback: r.config.Lookback, Cache: r.distinct}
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

func (r route) fail(w http.ResponseWriter, request *http.Request, err error) {
	status := http.StatusInternalServerError
	var refusal *api.Error
	switch {
	case request.Context().Err() != nil:
		w.WriteHeader(statusClientLeft)
		return
	case errors.As(err, &refusal):
		status, err = refusal.Status, refusal
		if refusal.Flag != "" {
			r.metrics.refused.WithLabelValues(refusal.Flag).Inc()
		}
	default:
		r.config.Log.Error("A query failed", "route", request.Pattern, "error", err)
	}
	_ = write(w, status, r.api.Failure(status, err.Error()))
}

// write fails only if the body cannot be encoded, and then has sent nothing.
func write(w http.ResponseWriter, status int, body any) (err error) {
	var data []byte
	contentType := "application/json"
	switch body := body.(type) {
	case api.Text:
		data, contentType = []byte(body+"\n"), "text/plain; charset=utf-8"
	case api.JSON:
		data = body
	default:
		data, err = json.Marshal(body)
	}
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", contentType)
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(transferTime))
	w.WriteHeader(status)
	_, _ = w.Write(data)
	return nil
}
