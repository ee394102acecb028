package alerting_test

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/jobs/upkeep"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/deltatable"
)

// These rules are as touchy as can be: the first two are moved by one log that is missing.
const (
	failing = `
  - alert: Failing
    expr: sum(count_over_time({service_name="cart"} |= "error" [1m])) >= 12
`
	quiet = `
  - alert: Quiet
    expr: (sum(count_over_time({service_name="cart"}[1m])) or vector(0)) < 12
`
	panicked = `
  - alert: Panicked
    expr: count_over_time({service_name="cart"} |= "panic" [1m]) > 0
`
	silent = `
  - alert: Silent
    expr: absent_over_time({service_name="cart"}[1m])
`
)

// startFailing returns once the cart's errors have paged.
func startFailing(w *world) *collector {
	cart := w.collect("cart", "error")
	w.pass(6 * time.Minute)
	w.load()
	w.pass(time.Minute)
	w.expect("firing Failing")
	return cart
}

func TestTheUsualLagMovesNoAlert(t *testing.T) {
	simulate(t, failing+quiet, func(w *world) {
		cart := startFailing(w)
		w.pass(10 * time.Minute)
		w.expect()
		cart.says = "fine"
		w.pass(time.Minute + 46*time.Second)
		w.expect("resolved Failing")
	})
}

func TestAnOutageAndItsBacklogMoveNoAlert(t *testing.T) {
	for name, readsKafka := range map[string]bool{"in a journal": false, "in Kafka": true} {
		t.Run(name, func(t *testing.T) {
			simulate(t, failing+quiet+panicked, func(w *world) {
				other := w.collect("search", "fine")
				cart := startFailing(w)
				w.setOutage(true)
				w.pass(8 * time.Minute)
				cart.log("panic")
				w.pass(8 * time.Minute)
				rule := w.rules()["Failing"]
				require.Equal(w.t, "firing err", rule.State+" "+rule.Health)
				require.Contains(w.t, rule.LastError, "the bucket is down")
				require.Regexp(w.t, `rule_failures_total{alert="Quiet".*} 1\d`, w.Get(http.StatusOK, "/metrics"))

				w.setOutage(false)
				other.isCutOff, other.journal = false, nil // It is up to date at once.
				w.pass(40 * time.Second)
				w.expect()
				cart.isCutOff, cart.readsKafka = false, readsKafka
				w.pass(10 * time.Minute)
				w.expect("firing Panicked", "resolved Panicked")
				require.Equal(w.t, "ok", w.rules()["Failing"].Health)
				require.Regexp(w.t, `rules_delay_seconds -?[0-4]?\d\n`, w.Get(http.StatusOK, "/metrics"))
			})
		})
	}
}

func TestABacklogHoldsTheRulesThoughItsFilesAreMerged(t *testing.T) {
	simulate(t, failing+quiet, func(w *world) {
		other := w.collect("search", "fine")
		cart := startFailing(w)
		w.setOutage(true)
		w.pass(15 * time.Minute)
		w.setOutage(false)
		cart.isCutOff, other.isCutOff, other.journal = false, false, nil
		for range 20 {
			w.pass(20 * time.Second)
			logs := deltatable.New(w.Bucket.Store, table.Delta.Ref("logs"), 0)
			_, err := upkeep.Compact(w.t.Context(), logs, upkeep.Policy{TargetSize: 1 << 30, All: true}, nil)
			require.NoError(w.t, err)
		}
		w.expect()
	})
}

func TestAnOutageThatOnlyOneCollectorHasMovesNoAlert(t *testing.T) {
	for name, othersSay := range map[string]string{"alone": "", "among others": "fine"} {
		t.Run(name, func(t *testing.T) {
			simulate(t, failing+quiet+silent, func(w *world) {
				w.collect("search", othersSay)
				cart := startFailing(w)
				for _, outage := range []time.Duration{210 * time.Second, 50 * time.Second, 3 * time.Minute} {
					cart.isCutOff = true
					w.pass(outage)
					cart.isCutOff = false
					w.pass(5 * time.Minute)
					w.expect()
				}
			})
		})
	}
}

func TestAServerThatStartsWhileOneCollectorIsCutOffMovesNoAlert(t *testing.T) {
	simulate(t, failing+quiet, func(w *world) {
		w.collect("search", "fine")
		cart := startFailing(w)
		cart.isCutOff = true
		w.pass(2 * time.Minute)
		w.Server().Close()
		w.another()
		w.pass(90 * time.Second)
		cart.isCutOff = false
		w.pass(5 * time.Minute)
		w.expect()
	})
}

func TestCollectorsThatCommitSeldomDelayNoPage(t *testing.T) {
	simulate(t, panicked, func(w *world) {
		cart, nightly, minutely := w.collect("cart", "fine"), w.collect("reports", ""), w.collect("poller", "")
		w.load()
		for _, minutes := range []int{1, 4, 1, 6, 2, 1} {
			for range minutes {
				minutely.log("fine")
				w.pass(time.Minute)
			}
			nightly.log("fine")
		}
		minutely.log("fine")
		w.pass(50 * time.Second)
		cart.log("panic")
		w.pass(10 * time.Second)
		minutely.log("fine")
		w.pass(80 * time.Second)
		w.expect("firing Panicked")
	})
}

func TestAServerThatStartsAsAnOutageEndsMovesNoAlert(t *testing.T) {
	simulate(t, failing+quiet, func(w *world) {
		cart := startFailing(w)
		w.setOutage(true)
		w.pass(7 * time.Minute)
		w.Server().Close()
		w.setOutage(false)
		w.another()
		w.pass(10 * time.Second)
		cart.isCutOff = false
		w.pass(6 * time.Minute)
		w.expect()
	})
}

func TestAFlakyStoreDelaysNoPageForLong(t *testing.T) {
	simulate(t, panicked, func(w *world) {
		cart := w.collect("cart", "fine")
		w.load()
		w.pass(time.Minute)
		w.Bucket.BeforeRead(func(context.Context, string) error {
			if time.Now().Second()%30 == 15 { // as when the rule falls due
				return errors.New("slow down")
			}
			return nil
		})
		w.pass(5*time.Minute + 30*time.Second)
		cart.log("panic")
		w.pass(115 * time.Second)
		w.expect("firing Panicked")
	})
}

func TestAnOldJournalDelaysNoPage(t *testing.T) {
	simulate(t, panicked, func(w *world) {
		cart, retired := w.collect("cart", "fine"), w.collect("search", "fine")
		retired.isCutOff = true
		w.load()
		w.pass(30 * time.Minute)
		retired.isCutOff = false
		cart.log("panic")
		w.pass(80 * time.Second)
		w.expect("firing Panicked")
	})
}

func TestASilentServiceFires(t *testing.T) {
	for _, c := range []struct {
		neighbour, othersSay string
		within               time.Duration
	}{{"search", "", 140 * time.Second}, {"", "fine", 365 * time.Second}, {"", "", 365 * time.Second}} {
		simulate(t, silent, func(w *world) {
			cart := w.collect("cart", "fine")
			cart.neighbour = c.neighbour
			w.collect("search", c.othersSay)
			w.pass(6 * time.Minute)
			w.load()
			cart.says = ""
			w.pass(c.within)
			w.expect("firing Silent")
			require.Equal(w.t, "cart", w.rules()["Silent"].Alerts[0].Labels["service_name"])
			cart.says = "back"
			w.pass(2 * time.Minute)
			w.expect("resolved Silent")
		})
	}
}

func TestTheOnlyLogOfAQuietTablePagesWithoutWaitingForMore(t *testing.T) {
	simulate(t, panicked, func(w *world) {
		w.load()
		w.pass(10*time.Minute + 20*time.Second)
		w.collect("cart", "").log("panic")
		w.pass(2 * time.Minute)
		w.expect("firing Panicked")
		w.pass(6 * time.Minute)
		w.expect("resolved Panicked")
	})
}

func TestAQueryOffsetCanOnlyPutARuleFurtherBack(t *testing.T) {
	const groups = `  - {alert: Usual, expr: vector(time())}
- {name: soon, query_offset: 0s, rules: [{alert: Soon, expr: vector(time())}]}
- {name: late, query_offset: 5m, rules: [{alert: Late, expr: vector(time())}]}`
	simulate(t, groups, func(w *world) {
		w.Config.Alerting.LogRules, w.Config.Alerting.Rules = nil, []string{w.file}
		w.Config.Alerting.SilenceAfter = time.Second
		w.load()
		w.pass(30 * time.Second)
		rules := w.rules()
		require.Equal(w.t, "1.77236634e+09", rules["Usual"].Alerts[0].Value) // 11:59
		require.Equal(w.t, "1.77236634e+09", rules["Soon"].Alerts[0].Value)
		require.Equal(w.t, "1.7723661e+09", rules["Late"].Alerts[0].Value) // 11:55
	})
}

func TestAStoreThatFailsInAnyWayIsNotTakenForSilence(t *testing.T) {
	failReads := func(w *world, part string, fail func(context.Context) error) {
		w.Bucket.BeforeRead(func(ctx context.Context, key string) error {
			if !strings.Contains(key, part) {
				return nil
			}
			return fail(ctx)
		})
	}
	hang := func(ctx context.Context) error {
		<-ctx.Done()
		return ctx.Err()
	}
	for want, spoil := range map[string]func(*world){
		"was not read within": func(w *world) { failReads(w, "_delta_log", hang) },
		"takes more than 30s": func(w *world) { failReads(w, "otel_date=", hang) },
		"denied": func(w *world) {
			failReads(w, "otel_date=", func(context.Context) error { return errors.New("denied") })
		},
		"has vanished": func(w *world) {
			w.collectors = nil
			objects, err := w.Bucket.List(w.t.Context(), "", true)
			require.NoError(w.t, err)
			for _, object := range objects {
				require.NoError(w.t, w.Bucket.Delete(w.t.Context(), object.Key))
			}
		},
	} {
		t.Run(want, func(t *testing.T) {
			simulate(t, failing+quiet+silent, func(w *world) {
				startFailing(w)
				spoil(w)
				w.pass(12 * time.Minute)
				w.expect()
				require.Contains(w.t, w.rules()["Silent"].LastError, want)
			})
		})
	}
}
