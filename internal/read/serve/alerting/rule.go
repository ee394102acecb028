package alerting

import (
	"context"
	"errors"
	"log/slog"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/rules"

	"github.com/otel-lakehouse/lakehouse/internal/read/serve/api"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/records"
)

const (
	// mostMissed is how many steps a rule makes up for after an outage. The present must not wait for a long past.
	mostMissed = 60
	// overlap is how many steps a rule repeats at a start, to resolve the alerts that have ended meanwhile.
	overlap = 2
	// mostRefused is how many steps in a row may be refused before a rule leaps to the last one.
	mostRefused = 3
)

// rule evaluates one definition, on a goroutine of its own. With no recording rules, none depends on another.
//
// Its steps are the multiples of its interval, so that two servers, or one before and after a restart, agree.
// While the commits end between two of those, it also takes a step there, so that no committed record waits.
type rule struct {
	definition
	state   *rules.AlertingRule
	notices *notices
	counts  counts
	log     *slog.Logger
	status  atomic.Pointer[status]

	at        time.Time // of the last step; zero before the first
	isCurrent bool      // it has caught up with the lake at least once
	retryAt   time.Time // after a failure that has left steps to take
	wasBlind  bool      // that failure was the look's, so the next good look ends the pause

	cancel  context.CancelFunc
	running sync.WaitGroup
}

// status is what others may see of a rule. It never shows the past through which the rule is catching up.
type status struct {
	alerts []*rules.Alert
	err    error
	// isOwnFault says that the error is a refusal of the rule's own query. Any other may tell of any table.
	isOwnFault bool
	began      time.Time // zero before the first evaluation
	took       time.Duration
	// reached is the time of the last step that succeeded, or else when the rule was made.
	reached time.Time
}

func newRule(d definition, m *metrics, log *slog.Logger) *rule {
	r := &rule{definition: d, notices: newNotices(), counts: m.of(d)}
	r.log = log.With("file", d.file, "group", d.group, "alert", d.name)
	r.state = rules.NewAlertingRule(d.name, d.expr, d.pendFor, d.keepFiringFor, d.labels, d.annotations,
		labels.EmptyLabels(), "", false, r.log)
	r.status.Store(&status{reached: time.Now()})
	return r
}

func (r *rule) start(ctx context.Context, send send) {
	ctx, r.cancel = context.WithCancel(ctx)
	r.running.Go(func() {
		for ctx.Err() == nil {
			l := r.language.watch.last.Load()
			r.follow(ctx, l)
			r.notices.sendDue(send)
			select {
			case <-ctx.Done():
			case <-l.outdated:
			}
		}
	})
}

func (r *rule) stop() {
	r.cancel()
	r.running.Wait()
}

// follow evaluates the rule as far as a look allows.
func (r *rule) follow(ctx context.Context, l *look) {
	due := records.Earlier(l.due, l.at.Add(-r.queryOffset)).Truncate(r.interval)
	end := records.Earlier(due, records.Later(l.proven, l.assumed.Truncate(r.interval)))
	isPausing := l.at.Before(r.retryAt) && (l.err != nil || !r.wasBlind)
	if isPausing || l.err == nil && !end.After(r.at) {
		return
	}
	before := r.status.Load()
	now := status{alerts: before.alerts, reached: before.reached, began: time.Now(), err: l.err}
	fired := map[uint64]*rules.Alert{}
	if now.err == nil {
		now.err = r.catchUp(ctx, end, fired)
		now.isOwnFault = isRefusal(now.err)
	}
	if ctx.Err() != nil {
		return
	}
	now.took = time.Since(now.began)
	if now.err == nil {
		now.alerts, now.reached = r.state.ActiveAlerts(), end
		r.notices.update(now.alerts, fired, r.isCurrent, r.interval)
		r.isCurrent = true
	} else if r.isCurrent {
		r.notices.add(fired, r.interval)
	}
	if now.err != nil && (l.err != nil || r.at.Before(end)) {
		r.retryAt, r.wasBlind = l.at.Add(min(r.interval, time.Minute)), l.err != nil
	}
	r.status.Store(&now)
	r.report(before.err, now)
}

func (r *rule) report(before error, now status) {
	r.counts.evaluations.Inc()
	r.counts.seconds.Add(now.took.Seconds())
	switch {
	case now.err != nil:
		r.counts.failures.Inc()
		if before == nil || before.Error() != now.err.Error() {
			r.log.Error("A rule cannot be evaluated; its alerts stay as they are", "error", now.err)
		}
	case before != nil:
		r.log.Info("A rule is evaluated again")
	}
}

// catchUp takes the steps up to a time, and collects the alerts that fire at any of them.
// If the store fails, the step is taken again later. One that is refused is left out, as Prometheus would.
func (r *rule) catchUp(ctx context.Context, end time.Time, fired map[uint64]*rules.Alert) error {
	if !r.isCurrent { // Its past is gone through only once, so that must not be while queries fail.
		if _, err := r.query(ctx, r.expr.String(), end); err != nil {
			return err
		}
	}
	at, err := r.firstStep(ctx, end)
	if err != nil {
		return err
	}
	for refused := 0; r.at.Before(end); at = at.Add(r.interval) {
		if refused == mostRefused || at.After(end) {
			at = end
		}
		if err = r.step(ctx, at); err == nil {
			refused = 0
		} else if refused++; !isRefusal(err) {
			return err
		}
		r.at = at
		for _, alert := range r.state.ActiveAlerts() {
			if alert.State == rules.StateFiring {
				fired[alert.Labels.Hash()] = alert
			}
		}
	}
	return err
}

// firstStep goes back no further than the rule's state at some time depends on.
func (r *rule) firstStep(ctx context.Context, end time.Time) (time.Time, error) {
	next, steps := r.at.Truncate(r.interval).Add(r.interval), mostMissed
	if r.at.IsZero() {
		steps = overlap
	}
	from := end.Truncate(r.interval).Add(-time.Duration(steps) * r.interval)
	if r.keepFiringFor > 0 { // An alert that comes and goes may have fired long ago, and been kept ever since.
		return records.Later(next, from.Add(-r.pendFor-r.keepFiringFor-mostMissed*r.interval).Truncate(r.interval)), nil
	}
	earliest := records.Later(next, from.Add(-r.pendFor).Truncate(r.interval))
	// Nothing is pending after a step with no result, and most rules have none most of the time.
	for back := r.interval; from.After(earliest); from, back = from.Add(-back), 2*back {
		result, err := r.query(ctx, r.expr.String(), from)
		switch {
		case err != nil && isRefusal(err):
			return earliest, nil
		case err != nil || len(result) == 0:
			return from, err
		}
	}
	return earliest, nil
}

// errWithheld stands for an error that may name files or tables which a rule's reader must not see.
var errWithheld = errors.New("the evaluation has failed, and the server's log has the cause")

func (r *rule) step(ctx context.Context, at time.Time) error {
	var queryErr, withheld error
	query := func(ctx context.Context, text string, at time.Time) (result promql.Vector, _ error) {
		result, queryErr = r.query(ctx, text, at)
		if queryErr != nil && !isRefusal(queryErr) && r.labels.Has(readerLabel) {
			withheld = queryErr // The error of a template's query becomes the text of its annotation.
			return nil, errWithheld
		}
		return result, queryErr
	}
	_, err := r.state.Eval(ctx, 0, at.UTC(), query, &url.URL{}, r.limit)
	switch {
	case errors.Is(err, errWithheld):
		return withheld
	case err != nil && queryErr == nil:
		return api.Invalid("%v", err)
	case withheld != nil:
		r.log.Warn("A template's query has failed", "error", withheld)
	}
	return err
}

func (r *rule) query(ctx context.Context, text string, at time.Time) (promql.Vector, error) {
	return r.language.watch.Query(ctx, r.labels.Get(readerLabel), text, at)
}

// isRefusal reports whether the fault lies with the rule or a limit, so that the same step would fail again.
func isRefusal(err error) bool {
	return errors.As(err, new(*api.Error)) || errors.As(err, new(*records.LimitError))
}

// delay is how far the rule is behind the clock, beyond what its own settings cause.
func (r *rule) delay() time.Duration {
	return time.Since(r.status.Load().reached) - r.interval - r.queryOffset
}
