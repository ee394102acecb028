package serve

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/otel-lakehouse/lakehouse/internal/read/serve/access"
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
	limits, began := r.config.Limits, time.Now()
	ctx, cancel := context.WithTimeoutCause(request.Context(), limits.Time, limits.TooSlow())
	defer cancel()
	endTurn, err := r.takeTurn(ctx, readerOf(request))
	if err != nil {
		refusal := r.failure(request, err)
		r.logQuery(request, refusal, began, cost{waited: time.Since(began)})
		refusal.send(w)
		return
	}
	defer endTurn()
	spent := cost{waited: time.Since(began)}
	body, err := r.answer(ctx, request, readerOf(request), &spent)
	answer := r.replyWith(request, body, err)
	r.logQuery(request, answer, began, spent)
	// A slow client keeps no query waiting, for as long as there is other memory for its answer.
	if size := int64(len(answer.data)); r.unsent.TryAcquire(size) {
		defer r.unsent.Release(size)
		endTurn()
	}
	answer.send(w)
}

func (s *Server) takeTurn(ctx context.Context, reader *access.Reader) (giveBack func(), _ error) {
	giveBack, err := s.turns.take(ctx, reader.Name, len(*s.readers.Load()) > 1)
	if err != nil {
		const flag = "--max-concurrent"
		const busy = "the query waited %v for its turn; the server runs %d at once, which is the limit of %s"
		s.metrics.refused.WithLabelValues(flag).Inc()
		message := fmt.Sprintf(busy, s.config.Limits.Time, s.turns.count, flag)
		return nil, &api.Error{Status: http.StatusServiceUnavailable, Message: message}
	}
	return giveBack, nil
}

// cost is what a query has taken, over all its tries.
type cost struct {
	waited       time.Duration
	rows, memory int64
}

// logQuery says nothing on a server that is open to anyone, which is mostly one person's.
func (r route) logQuery(request *http.Request, answer reply, began time.Time, spent cost) {
	reader := readerOf(request)
	if reader == access.Anyone {
		return
	}
	parameters, _ := url.QueryUnescape(request.Form.Encode())
	r.config.Log.Info("Query", "reader", reader.Name, "path", fmt.Sprintf("%.200s", request.URL.Path),
		"parameters", fmt.Sprintf("%.2000s", parameters), "status", answer.status,
		"took", time.Since(began).Round(time.Microsecond), "waited", spent.waited.Round(time.Microsecond),
		"rows", spent.rows, "memory", spent.memory, "bytes", len(answer.data))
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
func (r route) answer(ctx context.Context, request *http.Request, reader *access.Reader, spent *cost) (any, error) {
	notBefore := time.Now().Add(-freshFor)
	for try := 1; ; try++ {
		t, err := r.tables[r.api.Signal].since(ctx, notBefore, reader)
		if err != nil {
			return nil, cmp.Or(context.Cause(ctx), err)
		}
		body, err := r.try(ctx, request, reader, t, spent)
		if !table.IsOutdated(err) || try == mostTries {
			return body, err
		}
		notBefore = time.Now()
	}
}

func (r route) try(
	ctx context.Context, request *http.Request, reader *access.Reader, t records.Table, spent *cost,
) (any, error) {
	t.Budget = &records.Budget{Limits: r.config.Limits}
	q := &api.Query{
		Request: request, Budget: t.Budget, Table: t, Lookback: r.config.Lookback, Cache: r.files,
		Reader: reader, Scope: reader.Scope(),
	}
	if offset := r.config.LatencyOffset; offset > 0 {
		q.Filled = time.Now().Add(-offset).Truncate(time.Second)
	}
	body, err := r.handler(ctx, q)
	r.metrics.rows.WithLabelValues(r.api.Name).Add(float64(q.RowsRead))
	spent.rows, spent.memory = spent.rows+q.RowsRead, max(spent.memory, q.MostBytes)
	if err != nil {
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	return body, nil
}

// errWithheld stands for an error that may name files, tables or values which its reader must not see.
var errWithheld = errors.New("the query has failed, and the server's log has the cause")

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
		if errors.As(err, new(missingTable)) {
			status = http.StatusNotFound
		}
		if readerOf(request).IsLimited() {
			err = errWithheld
		}
	}
	encoded, _ := encode(status, r.api.Failure(status, err.Error())) // Texts and numbers always encode.
	return encoded
}
