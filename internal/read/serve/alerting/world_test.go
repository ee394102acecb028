package alerting_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/columnartest"
	"github.com/otel-lakehouse/lakehouse/internal/read/readtest"
	"github.com/otel-lakehouse/lakehouse/internal/read/serve"
	"github.com/otel-lakehouse/lakehouse/internal/read/serve/alerting"
	"github.com/otel-lakehouse/lakehouse/internal/read/serve/servetest"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/delta"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
)

func TestMain(m *testing.M) {
	columnartest.WarmUp()
	m.Run()
}

// world has a lake, collectors, a server with default settings and an Alertmanager, in simulated time.
type world struct {
	*servetest.Lake
	*alertmanager
	t          *testing.T
	file       string
	collectors []*collector
}

// simulate begins at noon. The rules are in LogQL.
func simulate(t *testing.T, rules string, test func(*world)) {
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Until(servetest.Noon))
		w := &world{t: t, alertmanager: &alertmanager{ends: map[string]time.Time{}}}
		w.Lake, w.file = servetest.New(t), filepath.Join(t.TempDir(), "rules.yaml")
		alerting.PostTo(t, w.receive)
		w.write(rules)
		w.Config.LatencyOffset = serve.DefaultLatencyOffset
		w.Config.Alerting = alerting.Config{
			LogRules: []string{w.file}, Alertmanagers: []*url.URL{{Scheme: "http", Host: "127.0.0.1:9093"}},
		}
		test(w)
	})
}

// write makes one group of some rules.
func (w *world) write(rules string) {
	require.NoError(w.t, os.WriteFile(w.file, []byte("groups:\n- name: shop\n  rules:\n"+rules), 0o600))
}

func (w *world) load() { require.NoError(w.t, w.Server().LoadRules()) }

// another starts a further server on the lake.
func (w *world) another() {
	config, bucket := w.Config, w.Bucket
	w.Lake = servetest.New(w.t)
	w.Config, w.Bucket = config, bucket
	w.load()
}

func (w *world) pass(d time.Duration) {
	for end := time.Now().Add(d); time.Now().Before(end); {
		time.Sleep(time.Second)
		synctest.Wait()
		for _, c := range w.collectors {
			c.tick(w)
		}
		w.flush()
	}
}

// setOutage cuts off the server and the collectors, or lets the server back.
func (w *world) setOutage(isDown bool) {
	w.Bucket.BeforeRead(nil)
	if isDown {
		w.Bucket.BeforeRead(func(context.Context, string) error { return errors.New("the bucket is down") })
		for _, c := range w.collectors {
			c.isCutOff = true
		}
	}
}

type shownRule struct {
	Name, State, Health, LastError string
	Alerts                         []struct {
		Labels, Annotations map[string]string
		Value               string
	}
}

func (w *world) rules() map[string]shownRule {
	synctest.Wait()
	type answer struct{ Groups []struct{ Rules []shownRule } }
	byName := map[string]shownRule{}
	for _, g := range servetest.Data[answer](w.Lake, "/prometheus/api/v1/rules").Groups {
		for _, r := range g.Rules {
			byName[r.Name] = r
		}
	}
	return byName
}

// collector commits as a real one does: in order, once the oldest request is 30 seconds old.
type collector struct {
	service string
	// says is logged every five seconds, unless it is empty.
	says string
	// neighbour is a further service, which is never silent.
	neighbour string
	isCutOff  bool
	// readsKafka leaves a backlog outside the journal, so that it is accepted only when it can be committed.
	readsKafka bool
	journal    []*request.Request
	busyUntil  time.Time
}

func (w *world) collect(service, says string) *collector {
	c := &collector{service: service, says: says}
	w.collectors = append(w.collectors, c)
	return c
}

func (c *collector) log(line string) { c.logAs(c.service, line) }

func (c *collector) logAs(service, line string) {
	at := servetest.Scope(request.Logs, map[string]any{"service.name": service})
	at.AppendEmpty()
	at.Log.SetTimestamp(pcommon.NewTimestampFromTime(time.Now()))
	at.Log.Body().SetStr(line)
	c.journal = append(c.journal, at.Request)
}

// tick works off a backlog at two minutes of it every 30 seconds.
func (c *collector) tick(w *world) {
	const interval, mostAtOnce = 30 * time.Second, 24
	if c.says != "" && time.Now().Second()%5 == 0 {
		c.log(c.says)
	}
	if c.neighbour != "" && time.Now().Second()%10 == 0 {
		c.logAs(c.neighbour, "fine")
	}
	if c.isCutOff || len(c.journal) == 0 || time.Since(c.journal[0].Time) < interval || time.Now().Before(c.busyUntil) {
		return
	}
	some := c.journal[:min(mostAtOnce, len(c.journal))]
	for _, r := range some {
		if c.readsKafka {
			r.Time = time.Now()
		}
	}
	readtest.CommitAs(w.t, delta.OwnApp+c.service, w.Bucket.Store, table.Delta.Ref("logs"), "otel", some...)
	c.journal, c.busyUntil = c.journal[len(some):], time.Now().Add(interval)
}

// alertmanager pages for an alert that has fired for 30 seconds, and again when that has ended or lapsed.
type alertmanager struct {
	mu          sync.Mutex
	ends        map[string]time.Time
	firingSince map[string]time.Time
	paged       []string
	pages       []string
	isDown      bool
}

func (a *alertmanager) receive(r *http.Request) (*http.Response, error) {
	var alerts []struct {
		Labels           map[string]string
		StartsAt, EndsAt time.Time
	}
	err := json.NewDecoder(r.Body).Decode(&alerts)
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.isDown {
		return nil, errors.New("connection refused")
	}
	for _, alert := range alerts {
		if alert.EndsAt.Before(alert.StartsAt) {
			panic(fmt.Sprint("an alert ends before it starts: ", alert))
		}
		a.ends[alert.Labels["alertname"]] = alert.EndsAt
	}
	return &http.Response{StatusCode: http.StatusOK, Body: http.NoBody}, err
}

func (a *alertmanager) setDown(isDown bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.isDown = isDown
}

func (a *alertmanager) flush() {
	const groupWait = 30 * time.Second
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.firingSince == nil {
		a.firingSince = map[string]time.Time{}
	}
	for name, end := range a.ends {
		at := slices.Index(a.paged, name)
		switch since, isKnown := a.firingSince[name]; {
		case !end.After(time.Now()):
			delete(a.firingSince, name)
			if at >= 0 {
				a.paged, a.pages = slices.Delete(a.paged, at, at+1), append(a.pages, "resolved "+name)
			}
		case !isKnown:
			a.firingSince[name] = time.Now()
		case at < 0 && time.Since(since) >= groupWait:
			a.paged, a.pages = append(a.paged, name), append(a.pages, "firing "+name)
		}
	}
}

// expect checks the pages since the last call.
func (w *world) expect(pages ...string) {
	w.t.Helper()
	require.ElementsMatch(w.t, pages, w.pages)
	w.pages = nil
}
