package endtoend

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/test/distro"
	"github.com/otel-lakehouse/lakehouse/test/loopback"
)

// TestEachSideGetsWhatTheGuideSays runs each row of the table in docs/guides/beside.md.
func TestEachSideGetsWhatTheGuideSays(t *testing.T) {
	t.Parallel()
	guide, err := os.ReadFile("../../docs/guides/beside.md")
	require.NoError(t, err)
	rows := regexp.MustCompile(`(?m)^\| (lake|backend) \|(.*)\|$`).FindAllStringSubmatch(string(guide), -1)
	require.Greater(t, len(rows), 8)
	for _, row := range rows {
		cells := strings.Split(strings.TrimSpace(row[2]), " | ")
		down, setUp, want := row[1], cells[0], cells[1:]
		t.Run(down+" down, with "+setUp, func(t *testing.T) {
			require.Equal(t, want, newPair(t, setUp).outage(down))
		})
	}
}

// pair is a collector that sends to a backend and to a lake.
type pair struct {
	*distro.Collector
	t             *testing.T
	lake, metrics string
	awaitsCommit  bool
	unqueued      bool // the backend's exporter has no queue

	backendDown, bucketDown atomic.Bool
	received                atomic.Int64 // the copies of the tested request that the backend has taken
}

// newPair takes the words of the guide's column of settings.
func newPair(t *testing.T, setUp string) *pair {
	p := &pair{t: t}
	p.lake = loopback.S3(t, p.guardBucket)
	lake := settings{
		"url": p.lake, "journal": settings{"directory": t.TempDir(), "max_size": "64KiB"},
		"commit": settings{"interval": "20ms"}, "tables": []any{settings{"name": "logs"}},
	}
	server := httptest.NewServer(http.HandlerFunc(p.receive))
	t.Cleanup(server.Close)
	quickly := settings{"enabled": true, "initial_interval": "20ms", "max_interval": "20ms"}
	backend := settings{"endpoint": server.URL, "compression": "none", "retry_on_failure": quickly}
	pipeline := settings{"receivers": []string{"otlp"}, "exporters": []string{"otlp_http", "lakehouse"}}
	for setting := range strings.SplitSeq(setUp, ", ") {
		switch setting {
		case "the defaults":
		case "`drop`":
			lake["when_unavailable"] = "drop"
		case "`ack: commit`":
			lake["ack"], lake["timeout"], p.awaitsCommit = "commit", "200ms", true
		case "`batch`":
			pipeline["processors"] = []string{"batch"}
		case "a queue for the lake":
			lake["sending_queue"] = settings{"enabled": true}
		case "no queue for the backend":
			off := settings{"enabled": false}
			backend["sending_queue"], backend["retry_on_failure"] = off, off
			p.unqueued = true
		case "a full queue for the backend":
			backend["sending_queue"] = settings{"queue_size": 1}
		default:
			t.Fatal("unknown setting in the guide: ", setting)
		}
	}
	p.Collector = collector(t, lake)
	p.Set(backend, "exporters", "otlp_http")
	p.Set(settings{"send_batch_size": 1}, "processors", "batch")
	p.Set(settings{"logs": pipeline}, "service", "pipelines")
	p.metrics = p.ServeMetrics()
	require.NoError(t, p.Start())
	return p
}

func (p *pair) guardBucket(w http.ResponseWriter, _ *http.Request) bool {
	down := p.bucketDown.Load()
	if down {
		http.Error(w, "<Error><Code>AccessDenied</Code></Error>", http.StatusForbidden)
	}
	return !down
}

func (p *pair) receive(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	if p.backendDown.Load() {
		w.WriteHeader(http.StatusServiceUnavailable)
		return
	}
	p.received.Add(int64(strings.Count(string(body), "tested")))
}

// large returns a request of which the journal holds only one. Its id lets the lake recognise a resend.
func large(name string) *request.Request {
	r := request.New(request.Logs)
	at := r.AppendScope("", "")
	at.AppendEmpty()
	at.Log.Body().SetStr(name)
	at.Log.Attributes().PutStr("log.record.uid", strings.Repeat("x", 40_000))
	return r
}

// total adds up the series of the collector's metrics whose names and labels match.
func (p *pair) total(series string) (sum int) {
	_, text := call(p.t, http.MethodGet, p.metrics, "")
	for _, match := range regexp.MustCompile(`(?m)^otelcol_`+series+`.* (\d+)$`).FindAllStringSubmatch(text, -1) {
		value, _ := strconv.Atoi(match[1])
		sum += value
	}
	return sum
}

// send returns once the lake's exporter has dealt with a request, even behind a batch or a queue,
// and the backend's has too, or has queued it.
func (p *pair) send(name string) error {
	const dealtWith = `exporter_(?:sent|send_failed)_log_records\{`
	counted, expected := dealtWith+`[^}]*exporter="lakehouse"`, 1
	if p.unqueued {
		counted, expected = dealtWith, 2
	}
	expected += p.total(counted)
	err := p.Send(large(name))
	eventually(p.t, func() bool { return p.total(counted) == expected })
	return err
}

// outage takes one side down, fills the journal or the queue, and sends a request up to three times.
// It returns the sender's answer, and what the backend and the lake have once the outage is over.
func (p *pair) outage(down string) []string {
	p.bucketDown.Store(down == "lake")
	p.backendDown.Store(down == "backend")
	_ = p.send("filler")
	if down == "backend" {
		eventually(p.t, func() bool { return p.total(`lakehouse_journal_size\{`) < 10_000 })
	}
	told := "503"
	for range 3 {
		err := p.send("tested")
		if err == nil {
			told = "200"
			break
		}
		require.ErrorContains(p.t, err, "503")
	}
	dropped := p.total(`lakehouse_dropped_records\{`)
	p.bucketDown.Store(false)
	p.backendDown.Store(false)
	eventually(p.t, func() bool { return p.total(`exporter_queue_size\{`) == 0 })
	require.NoError(p.t, p.Stop())
	if p.awaitsCommit {
		require.NotContains(p.t, p.Log(), "journal")
	}
	if !p.unqueued { // Otherwise the backend's exporter advises it.
		require.NotContains(p.t, p.Log(), "sending_queue")
	}
	inLake := p.stored()
	if dropped > 0 {
		require.Contains(p.t, p.Log(), "Records were dropped")
		inLake += ", counted as dropped"
	}
	return []string{told, copies(p.received.Load()), inLake}
}

func (p *pair) stored() string {
	text := answer(p.t, p.lake, "select count(*) from logs where otel_body = 'tested'")
	count, err := strconv.ParseInt(text, 10, 64)
	require.NoError(p.t, err)
	return copies(count)
}

func copies(count int64) string {
	words := map[int64]string{0: "nothing", 1: "one copy", 3: "a copy for each try"}
	if word, has := words[count]; has {
		return word
	}
	return fmt.Sprint(count, " copies")
}
