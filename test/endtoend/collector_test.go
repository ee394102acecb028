package endtoend

import (
	"encoding/json"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/read/replay"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/otlpfile"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/sample"
	"github.com/otel-lakehouse/lakehouse/test/distro"
	"github.com/otel-lakehouse/lakehouse/test/loopback"
)

type settings = distro.Settings

const secret = "0123456789abcdef0123456789abcdef-web"

func collector(t *testing.T, exporter settings) *distro.Collector {
	c := distro.New(t.TempDir(), "lakehouse", exporter)
	t.Cleanup(c.Kill)
	return c
}

func withStreams(c *distro.Collector) {
	stream := settings{
		"project": "shop", "source": "web", "workspace_id": "w1",
		"secret": strings.Repeat("old", 11), "secrets": []string{secret},
	}
	c.Set([]any{stream}, "extensions", "lakehouse_streams", "streams")
	c.Set([]string{"lakehouse_streams"}, "service", "extensions")
	c.Set([]any{settings{"id": "lakehouse_streams"}}, "receivers", "otlp", "protocols", "http", "middlewares")
	c.Set("lakehouse_streams", "receivers", "otlp", "protocols", "grpc", "auth", "authenticator")
}

func lakehouse(t *testing.T, arguments ...string) string {
	t.Helper()
	out, err := distro.Lakehouse(t.Context(), arguments...)
	require.NoError(t, err)
	return out
}

// answer returns a query's rows as CSV, without the header.
func answer(t *testing.T, lake, sql string) string {
	t.Helper()
	rows, err := distro.Answer(t.Context(), distro.Program("lakehouse"), lake, sql)
	require.NoError(t, err)
	return rows
}

func eventually(t *testing.T, holds func() bool) {
	t.Helper()
	require.Eventually(t, holds, 2*time.Minute, 100*time.Millisecond)
}

func call(t *testing.T, method, url, body string, headers ...string) (int, string) {
	out, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
	require.NoError(t, err)
	for i := 0; i < len(headers); i += 2 {
		out.Header.Set(headers[i], headers[i+1])
		if headers[i] == "Host" {
			out.Host = headers[i+1]
		}
	}
	response, err := http.DefaultClient.Do(out)
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(text)
}

func sendTo(t *testing.T, address, secret string, r *request.Request) error {
	endpoint, err := replay.NewEndpoint(address, false, 0)
	require.NoError(t, err)
	defer endpoint.Close()
	endpoint.Headers = map[string]string{"Authorization": "Bearer " + secret, "X-Site": "brno"}
	return endpoint.Send(t.Context(), r)
}

func exported(t *testing.T, lake string, signal request.Signal) (requests []*request.Request) {
	for line := range strings.Lines(lakehouse(t, "export", lake, signal.String(), "--output", "-")) {
		r, err := (&otlpfile.Decoder{}).Decode(otlpfile.Message{Data: []byte(line), JSON: true})
		require.NoError(t, err)
		requests = append(requests, r)
	}
	return requests
}

func TestEverySignalOverGRPCAndHTTPComesBackAsItWasSent(t *testing.T) {
	t.Parallel()
	for _, format := range []string{"delta", "hive"} {
		lake := filepath.Join(t.TempDir(), "my lake [é]")
		shop := sample.NewShop(1)
		c := collector(t, settings{"url": lake, "format": format})
		c.Set("x-site", "exporters", "lakehouse", "envelope", "site_id", "header")
		withStreams(c)
		c.Set(true, "receivers", "otlp", "protocols", "http", "include_metadata")
		c.Set(true, "receivers", "otlp", "protocols", "grpc", "include_metadata")
		require.NoError(t, c.Start())
		sent := map[request.Signal][]*request.Request{}
		for _, address := range []string{"grpc://" + c.GRPC, "http://" + c.HTTP + "/otlp/shop/web"} {
			err := sendTo(t, address, strings.Repeat("x", 36), distro.NumberedLogs("refused"))
			require.ErrorContains(t, err, "unknown stream or wrong secret")
			for _, signal := range request.Signals {
				sent[signal] = append(sent[signal], shop.Next(signal, 200))
				require.NoError(t, sendTo(t, address, secret, sent[signal][len(sent[signal])-1]))
			}
		}
		require.NoError(t, c.Stop())
		for signal, requests := range sent {
			require.Equal(t, sample.Records(requests...), sample.Records(exported(t, lake, signal)...))
		}
		require.Equal(t, "shop,web,w1,brno,400", answer(t, lake,
			"select stream_group_name, stream_name, workspace_id, site_id, count(*) from logs group by all"))
		require.NotContains(t, c.Log(), secret)
	}
}

func TestAnOutageShowsInMetricsAndOnThePageAndALeftJournalDrains(t *testing.T) {
	t.Parallel()
	var down atomic.Bool
	lake := loopback.S3(t, func(w http.ResponseWriter, _ *http.Request) bool {
		if down.Load() {
			http.Error(w, "<Error><Code>AccessDenied</Code></Error>", http.StatusForbidden)
		}
		return !down.Load()
	})
	page := distro.FreeAddress()
	c := collector(t, settings{
		"url": lake, "commit": settings{"interval": "50ms"},
		"journal": settings{"directory": t.TempDir()}, "status": settings{"endpoint": page},
	})
	metrics := c.ServeMetrics()
	shows := func(name, value string) func() bool {
		return func() bool {
			_, text := call(t, http.MethodGet, metrics, "")
			return strings.Contains(text, "otelcol_lakehouse_"+name+`{exporter="lakehouse",table="logs"} `+value+"\n")
		}
	}
	require.NoError(t, c.Start())
	require.NoError(t, c.Send(distro.NumberedLogs("before")))
	eventually(t, shows("committed_records", "10"))

	down.Store(true)
	require.NoError(t, c.Send(distro.NumberedLogs("during")))
	eventually(t, shows("waiting_records", "10"))
	eventually(t, func() bool {
		_, text := call(t, http.MethodGet, "http://"+page+"/api/tables", "")
		return strings.Contains(text, "AccessDenied")
	})
	require.NoError(t, c.Stop())
	require.Equal(t, 1, strings.Count(c.Log(), "The table cannot commit"), c.Log())

	down.Store(false)
	require.Contains(t, lakehouse(t, "drain", "--config", c.ConfigFile(), "--format", "csv"), "logs,10,0")
	require.Equal(t, "20,20", answer(t, lake, "select count(*), count(distinct otel_body) from logs"))
}

func TestACopiedJournalStopsTheStartAndLosesNothing(t *testing.T) {
	t.Parallel()
	for _, format := range []string{"delta", "hive"} {
		lake, original, copied := t.TempDir(), t.TempDir(), filepath.Join(t.TempDir(), "copy")
		first := collector(t, settings{"url": lake, "format": format, "journal": settings{"directory": original}})
		for _, name := range []string{"a", "b"} {
			require.NoError(t, first.Start())
			require.NoError(t, first.Send(distro.NumberedLogs(name)))
			require.NoError(t, first.Stop())
			if name == "a" {
				require.NoError(t, os.CopyFS(copied, os.DirFS(original)))
			}
		}
		second := collector(t, settings{"url": lake, "format": format, "journal": settings{"directory": copied}})
		for range 2 {
			require.ErrorContains(t, second.Start(), "a copy of this journal")
		}
		lakehouse(t, "drain", "--config", second.ConfigFile(), "--alias", "copy")
		require.Equal(t, "20", answer(t, lake, "select count(*) from logs"))
	}
}

func TestAnotherTablesFolderIsLeftUntouched(t *testing.T) {
	t.Parallel()
	lake := t.TempDir()
	require.NoError(t, os.MkdirAll(filepath.Join(lake, "logs"), 0o755))
	require.NoError(t, os.WriteFile(filepath.Join(lake, "logs", "sales.parquet"), []byte("theirs"), 0o600))
	require.ErrorContains(t, collector(t, settings{"url": lake}).Start(), "some other table")
	inside, _ := os.ReadDir(filepath.Join(lake, "logs"))
	require.Len(t, inside, 1)
}

func TestTheStatusServerIsGuarded(t *testing.T) {
	t.Parallel()
	exposed := collector(t, settings{"url": t.TempDir(), "status": settings{"endpoint": "example.invalid:8890"}})
	require.ErrorContains(t, exposed.Start(), "needs status.auth")
	address := distro.FreeAddress()
	c := collector(t, settings{"url": t.TempDir(), "status": settings{"endpoint": address}})
	c.Set("basicauth", "exporters", "lakehouse", "status", "auth", "authenticator")
	withStreams(c)
	c.Set("admin:password", "extensions", "basicauth", "htpasswd", "inline")
	c.Set([]string{"lakehouse_streams", "basicauth"}, "service", "extensions")
	require.NoError(t, c.Start())
	page, password := "http://"+address, []string{"Authorization", "Basic YWRtaW46cGFzc3dvcmQ="}
	expect := func(want int, method, url, body string, headers ...string) string {
		t.Helper()
		status, text := call(t, method, url, body, headers...)
		require.Equal(t, want, status, text)
		return text
	}
	expect(http.StatusUnauthorized, http.MethodGet, page, "")
	expect(http.StatusOK, http.MethodGet, page, "", password...)
	expect(http.StatusForbidden, http.MethodGet, page+"/api/tables", "", append(password, "Host", "rebound.example")...)
	expect(http.StatusForbidden, http.MethodPost, page+"/api/flush", "",
		append(password, "Origin", "https://elsewhere.example")...)
	expect(http.StatusRequestEntityTooLarge, http.MethodPost, page+"/api/test/logs",
		strings.Repeat(" ", 2<<20), password...)
	expect(http.StatusBadRequest, http.MethodPost, page+"/api/test/logs", "{", password...)
	require.JSONEq(t, `[{"project":"shop","source":"web","base_url":"http://localhost:4318/otlp/shop/web"}]`,
		expect(http.StatusOK, http.MethodGet, page+"/api/streams", "", password...))
	doubled := "http://" + c.HTTP + "/otlp/shop/web/" + secret + "/v1/traces/v1/traces"
	mistake := expect(http.StatusNotFound, http.MethodPost, doubled, "")
	require.Contains(t, mistake, "OTEL_EXPORTER_OTLP_ENDPOINT")
	require.NotContains(t, mistake, secret)
}

func TestASecretInThePathReachesNoSpan(t *testing.T) {
	t.Parallel()
	c := collector(t, settings{"url": t.TempDir()})
	withStreams(c)
	toConsole := settings{"simple": settings{"exporter": settings{"console": settings{}}}}
	c.Set([]any{toConsole}, "service", "telemetry", "traces", "processors")
	require.NoError(t, c.Start())
	body, _ := distro.NumberedLogs("a").Proto()
	require.NoError(t, c.Post("/otlp/shop/web/"+secret+"/v1/logs", body))
	require.Error(t, c.Post("/otlp/shop/other/"+secret+"/v1/logs", body))
	require.NoError(t, c.Stop())
	require.Contains(t, c.Log(), "/otlp/shop/web/v1/logs")
	require.NotContains(t, c.Log(), secret)
}

func TestEveryExampleConfigIsValid(t *testing.T) {
	t.Parallel()
	configs, _ := filepath.Glob("../../examples/*.yaml")
	released, _ := filepath.Glob("../../testdata/*/configs/*.yaml")
	require.NotEmpty(t, configs)
	require.NotEmpty(t, released)
	for _, config := range append(configs, released...) {
		validate := exec.Command(distro.Program("otelcol-lakehouse"), "validate", "--config", config)
		validate.Env = append(os.Environ(), "WEB_SECRET="+secret, "STATUS_PASSWORD=x",
			"CHECKOUT_SECRET=c"+secret, "SEARCH_SECRET=s"+secret, "PAYMENTS_SECRET=p"+secret,
			"LAKE_URL=s3://bucket/otel", "BACKEND_ENDPOINT=127.0.0.1:4317")
		out, err := validate.CombinedOutput()
		require.NoError(t, err, "%s: %s", config, out)
	}
}

func TestTheAlertRulesNameMetricsThatExist(t *testing.T) {
	rules, _ := os.ReadFile("../../deploy/alerts.yaml")
	declared, _ := os.ReadFile("../../metadata.yaml")
	names := regexp.MustCompile(`otelcol_(lakehouse_\w+)`).FindAllStringSubmatch(string(rules), -1)
	require.NotEmpty(t, names)
	for _, name := range names {
		require.Contains(t, string(declared), " "+name[1]+":\n")
	}
}

func TestTheDemoAnswersItsQuestions(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	out, err := exec.Command("go", "build", "-o", filepath.Join(dir, "demo"), "../demo").CombinedOutput()
	require.NoError(t, err, string(out))
	require.NoError(t, os.Symlink(filepath.Dir(distro.Program("lakehouse")), filepath.Join(dir, "bin")))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "builder-config.yaml"), nil, 0o600))
	demo := exec.Command("./demo")
	demo.Dir = dir
	out, err = demo.CombinedOutput()
	require.NoError(t, err, string(out))
	for _, found := range []string{"card declined", "POST /orders", "shop.request.duration", "system.memory.usage"} {
		require.Contains(t, string(out), found)
	}
	const eachLogHasItsSpan = `select count(*) > 900 and count(*) = count(otel_span_name)
		from logs left join traces using (otel_trace_id, otel_span_id, stream_name)`
	require.Equal(t, "true", answer(t, filepath.Join(dir, "lake"), eachLogHasItsSpan))
}

func getJSON(t *testing.T, url string, into any) bool {
	status, text := call(t, http.MethodGet, url, "")
	return status == http.StatusOK && json.Unmarshal([]byte(text), into) == nil
}
