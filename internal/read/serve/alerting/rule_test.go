package alerting_test

import (
	"context"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

const failingForLong = failing + "    for: 10m\n"

func (w *world) restart(after time.Duration) {
	w.Server().Close()
	w.pass(after)
	w.another()
}

func TestARestartKeepsAPendingAlertsTimeAndAFiringAlert(t *testing.T) {
	simulate(t, failingForLong, func(w *world) {
		cart := w.collect("cart", "error") // The rule holds from 12:01, and so fires at 12:11 of the lake.
		w.load()
		w.pass(7 * time.Minute)
		w.restart(time.Minute)
		w.pass(3*time.Minute + 44*time.Second)
		require.Equal(w.t, "pending", w.rules()["Failing"].State)
		w.pass(time.Second)
		require.Equal(w.t, "firing", w.rules()["Failing"].State)
		w.pass(5 * time.Minute)
		w.expect("firing Failing")

		w.restart(5 * time.Minute)
		require.Equal(w.t, "firing", w.rules()["Failing"].State)
		w.pass(11 * time.Minute)
		w.expect()

		cart.says = "fine"
		w.restart(2 * time.Minute)
		w.pass(2 * time.Second)
		w.expect("resolved Failing")
	})
}

func TestARestartDoesNotCountTheTimeBeforeAPause(t *testing.T) {
	simulate(t, failingForLong+panicked, func(w *world) {
		cart := w.collect("cart", "error")
		w.pass(8 * time.Minute)
		cart.says = "fine"
		w.pass(10 * time.Second)
		cart.says = "error"
		w.pass(6 * time.Minute)
		cart.log("panic")
		w.pass(3 * time.Minute)
		w.load()
		w.pass(time.Minute)
		require.Equal(w.t, "pending", w.rules()["Failing"].State)
		w.expect() // The panic is over, and was for the earlier process to tell.
	})
}

func TestARestartKeepsAnAlertThatIsKeptFiring(t *testing.T) {
	simulate(t, failing+"    for: 2m\n    keep_firing_for: 10m\n", func(w *world) {
		cart := startFailing(w)
		cart.says = "fine"
		w.pass(6 * time.Minute)
		w.restart(0)
		w.pass(5 * time.Minute)
		w.expect()
		w.pass(time.Minute)
		w.expect("resolved Failing")
	})
}

func TestTwoServersPageOnce(t *testing.T) {
	simulate(t, failing+"    for: 2m\n", func(w *world) {
		cart := startFailing(w)
		first := w.Server()
		w.pass(17 * time.Second)
		w.another()
		for range 2 {
			cart.says = "fine"
			w.pass(3 * time.Minute)
			cart.says = "error"
			w.pass(6 * time.Minute)
			w.expect("resolved Failing", "firing Failing")
		}
		first.Close()
		w.pass(11 * time.Minute)
		w.expect()
	})
}

func TestAReloadChangesOnlyWhatTheFileChanges(t *testing.T) {
	simulate(t, failing, func(w *world) {
		startFailing(w)
		w.write(failing + "    for: soon\n")
		require.ErrorContains(w.t, w.Server().LoadRules(), "rules.yaml: line 7")
		require.Contains(w.t, w.Get(http.StatusOK, "/metrics"), "lakehouse_serve_rules_loaded 0")
		w.pass(2 * time.Minute)
		moved := "- name: moved\n  rules:" + failing
		for _, rules := range []string{failing + silent, failing + "    for: 5m\n", moved} {
			w.write(rules)
			w.load()
			w.pass(time.Minute)
			w.expect()
		}
		require.Contains(w.t, w.Get(http.StatusOK, "/metrics"), "lakehouse_serve_rules_loaded 1")
		for _, step := range [][2]string{
			{strings.Replace(failing, "12", "100", 1), "resolved Failing"},
			{failing, "firing Failing"},
			{silent, "resolved Failing"},
		} {
			w.write(step[0])
			w.load()
			w.pass(35 * time.Second)
			w.expect(step[1])
		}
	})
}

func TestAnAlertmanagerThatWasDownIsToldSoon(t *testing.T) {
	simulate(t, failing+"    for: 1m\n", func(w *world) {
		w.setDown(true)
		w.collect("cart", "error")
		w.load()
		w.pass(5 * time.Minute)
		require.Regexp(w.t, `prometheus_notifications_errors_total{.*} [1-9]`, w.Get(http.StatusOK, "/metrics"))
		w.setDown(false)
		w.pass(62 * time.Second)
		w.expect("firing Failing")
	})
}

func TestARuleThatIsRefusedForAWhileGoesOn(t *testing.T) {
	simulate(t, `  - {alert: Parsed, expr: 'sum(rate({service_name="cart"} | json [1m])) > 0.3'}`, func(w *world) {
		cart := w.collect("cart", `{"n": 0}`)
		w.load()
		w.pass(2*time.Minute + 10*time.Second)
		cart.log("no JSON")
		w.pass(100 * time.Second)
		require.Contains(w.t, w.rules()["Parsed"].LastError, "a stage failed")
		w.collect("cart", `{"n": 1}`)
		w.pass(150 * time.Second)
		w.expect("firing Parsed")
	})
}

func TestRulesAndDashboardsDoNotWaitForEachOther(t *testing.T) {
	simulate(t, panicked+silent+quiet, func(w *world) {
		w.Config.Concurrent = 1
		w.collect("cart", "fine")
		w.pass(2 * time.Minute)
		var hangs atomic.Bool
		w.Bucket.BeforeRead(func(ctx context.Context, key string) error {
			if strings.Contains(key, "otel_date=") && hangs.Load() {
				<-ctx.Done()
			}
			return ctx.Err()
		})
		dashboard := []any{"query", `sum(count_over_time({service_name="cart"} |= "fine" [1m]))`}
		ctx, leave := context.WithCancel(w.t.Context())
		var asking sync.WaitGroup
		hangs.Store(true)
		w.Server()
		asking.Go(func() { w.Do(w.Request("/loki/api/v1/query", dashboard...).WithContext(ctx)) })
		synctest.Wait()
		hangs.Store(false)
		w.load()
		require.Equal(w.t, "ok", w.rules()["Panicked"].Health)
		leave()
		asking.Wait()

		hangs.Store(true)
		w.pass(50 * time.Second)
		hangs.Store(false)
		began := time.Now()
		require.Equal(w.t, "12", w.Series("/loki/api/v1/query", dashboard...)["[]"])
		require.Zero(w.t, time.Since(began))
	})
}
