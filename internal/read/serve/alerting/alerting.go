// Package alerting evaluates Prometheus's alerting rules on a lake, and sends their alerts to Alertmanager.
//
// A rule runs in the lake's time, not the clock's. A watch looks at each table every few seconds (watch.go), and
// works out up to when it has all its records (horizon.go). Each rule then takes its steps up to there, however many
// it has missed (rule.go). So lag, an outage and a restart are one case, and nothing needs to be stored.
// Alertmanager is kept informed by the clock, whether or not the rules can be evaluated (notices.go).
//
// Prometheus's AlertingRule holds each rule's state, and its notifier does the sending. Its rules.Manager is not used:
// that evaluates by the clock, restores state only from series that it has written, and lets a firing alert lapse
// while evaluations fail.
package alerting

import (
	"context"
	"fmt"
	"log/slog"
	"net/url"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/prometheus/promql"

	"github.com/otel-lakehouse/lakehouse/internal/table"
)

// Config says which rules to evaluate, and whom to tell.
type Config struct {
	// Rules and LogRules are the paths, or patterns of paths, of files in PromQL and in LogQL.
	Rules, LogRules []string
	// Alertmanagers come from ParseAlertmanager.
	Alertmanagers []*url.URL
	// SilenceAfter is how long a collector may make no commit before that means that it was sent nothing.
	// Zero stands for six times the latency offset.
	SilenceAfter time.Duration
}

// HasRules reports whether any file is named.
func (c Config) HasRules() bool { return len(c.Rules)+len(c.LogRules) > 0 }

// Lake is what the rules read.
type Lake struct {
	Metrics, Logs Table
	// LatencyOffset is how long a record usually takes at most to be committed.
	LatencyOffset time.Duration
}

// Table is that of one signal.
type Table interface {
	// Snapshot has every commit that was made before the call.
	Snapshot(ctx context.Context) (*table.Snapshot, error)
	// Query evaluates an instant query, on a snapshot that is no older than the last one.
	// It sees what the reader of a name does, or with no name everything.
	Query(ctx context.Context, reader, text string, at time.Time) (promql.Vector, error)
}

// Evaluator runs the rules. It must be closed.
type Evaluator struct {
	config        Config
	log           *slog.Logger
	metrics       *metrics
	promQL, logQL *language
	alertmanagers *alertmanagers
	groups        atomic.Pointer[[]*group]

	loading sync.Mutex
	start   func() error
	ctx     context.Context
	stop    context.CancelFunc
	running sync.WaitGroup
}

// New does nothing until Load is called.
func New(config Config, lake Lake, registry prometheus.Registerer, log *slog.Logger) *Evaluator {
	e := &Evaluator{config: config, log: log}
	e.groups.Store(new([]*group))
	e.ctx, e.stop = context.WithCancel(context.Background())
	e.promQL = newPromQL(config.Rules, newWatch(lake.Metrics, newHorizon(lake.LatencyOffset, config.SilenceAfter), log))
	e.logQL = newLogQL(config.LogRules, newWatch(lake.Logs, newHorizon(lake.LatencyOffset, config.SilenceAfter), log))
	e.start = sync.OnceValue(func() error { return e.begin(registry) })
	return e
}

func (e *Evaluator) begin(registry prometheus.Registerer) (err error) {
	if e.alertmanagers, err = startAlertmanagers(e.config.Alertmanagers, registry, e.log); err != nil {
		return fmt.Errorf("--alertmanager: %w", err)
	}
	e.metrics = newMetrics(registry, e.delay)
	for _, l := range []*language{e.promQL, e.logQL} {
		if len(l.files) > 0 {
			e.running.Go(func() { l.watch.run(e.ctx) })
		}
	}
	e.running.Go(e.remind)
	return nil
}

// Load reads the files, and runs their rules in place of the present ones. If any file is bad, nothing changes.
func (e *Evaluator) Load() error {
	e.loading.Lock()
	defer e.loading.Unlock()
	groups, err := readGroups(e.promQL, e.logQL)
	if err != nil {
		if e.metrics != nil {
			e.metrics.loaded.Set(0)
		}
		return err
	}
	if err := e.start(); err != nil {
		return err
	}
	e.replace(groups)
	e.metrics.loaded.Set(1)
	return nil
}

// replace leaves each unchanged rule running. A changed one works its state out from the lake, as after a restart.
func (e *Evaluator) replace(groups []*group) {
	old := e.rules()
	take := func(fits func(*rule) bool) (found *rule) {
		if at := slices.IndexFunc(old, fits); at >= 0 {
			found = old[at]
			old = slices.Delete(old, at, at+1)
		}
		return found
	}
	var fresh []*rule
	for _, g := range groups {
		for _, d := range g.definitions {
			r := take(func(r *rule) bool { return r.equals(d) })
			if r == nil {
				r = newRule(d, e.metrics, e.log)
				fresh = append(fresh, r)
			}
			g.rules = append(g.rules, r)
		}
	}
	for _, r := range old {
		r.stop()
	}
	for _, r := range fresh {
		if forerunner := take(func(o *rule) bool { return o.namesAlertsLike(r.definition) }); forerunner != nil {
			r.notices = forerunner.notices
		}
		r.start(e.ctx, e.alertmanagers.Send)
	}
	e.groups.Store(&groups)
	for _, r := range old {
		r.notices.withdraw(e.alertmanagers.Send)
	}
}

func (e *Evaluator) rules() (all []*rule) {
	for _, g := range *e.groups.Load() {
		all = append(all, g.rules...)
	}
	return all
}

// remind has a goroutine of its own, so that no evaluation that hangs can let an alert lapse.
func (e *Evaluator) remind() {
	for ticks := time.Tick(time.Second); ; {
		select {
		case <-e.ctx.Done():
			return
		case <-ticks:
			for _, r := range e.rules() {
				r.notices.sendDue(e.alertmanagers.Send)
			}
		}
	}
}

// delay is that of the rule that is furthest behind.
func (e *Evaluator) delay() (most time.Duration) {
	for _, r := range e.rules() {
		most = max(most, r.delay())
	}
	return most
}

// Close resolves no alert, since this server or another is expected to carry on. No Load may follow.
func (e *Evaluator) Close() {
	e.loading.Lock()
	defer e.loading.Unlock()
	e.stop()
	for _, r := range e.rules() {
		r.stop()
	}
	e.running.Wait()
	if e.alertmanagers != nil {
		e.alertmanagers.close()
	}
}
