package status

import (
	"context"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/confmap"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/otel-lakehouse/lakehouse/internal/service"
	"github.com/otel-lakehouse/lakehouse/internal/service/settings"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/streams"
)

// host is a collector whose only extension is the host itself, which lists one stream.
type host struct{ component.Component }

func (h host) GetExtensions() map[component.ID]component.Component {
	return map[component.ID]component.Component{component.MustNewID("lakehouse_streams"): h}
}

func (host) Streams() []request.Stream {
	return []request.Stream{{Project: "shop", Source: "web", Workspace: "w1"}}
}

func (host) Refusals() streams.Refusals { return streams.Refusals{Secret: 2, Path: 1} }

// client calls the status server of a running service.
type client struct {
	t       *testing.T
	url     string
	service *service.Service
}

// start takes settings beyond those that every test needs.
func start(t *testing.T, more ...object) client {
	config := settings.Default()
	require.NoError(t, confmap.NewFromStringMap(object{
		"url": t.TempDir(), "commit": object{"interval": "1h"},
		"status": object{
			"endpoint": "127.0.0.1:0", "public_url": "https://otlp.example/", "allowed_hosts": []any{"lake.example"},
		},
	}).Unmarshal(&config))
	for _, settings := range more {
		require.NoError(t, confmap.NewFromStringMap(settings).Unmarshal(&config))
	}
	telemetry := componenttest.NewNopTelemetrySettings()
	running, err := service.Start(t.Context(), &config, component.MustNewID("lakehouse"), telemetry)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, running.Stop(context.Background())) })

	core, logged := observer.New(zap.InfoLevel)
	telemetry.Logger = zap.New(core)
	server, err := Start(t.Context(), running, host{}, telemetry)
	require.NoError(t, err)
	t.Cleanup(server.Stop)
	address := logged.FilterMessage("The status page is up").All()[0].ContextMap()["address"]
	return client{t, "http://" + address.(string), running}
}

// call makes a request such as "GET /", checks the status of the answer, and returns its body and headers.
func (c client) call(want int, route, body string, headers ...string) (string, http.Header) {
	c.t.Helper()
	method, path, _ := strings.Cut(route, " ")
	r, err := http.NewRequestWithContext(c.t.Context(), method, c.url+path, strings.NewReader(body))
	require.NoError(c.t, err)
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	r.Host = r.Header.Get("Host")
	response, err := http.DefaultClient.Do(r)
	require.NoError(c.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	require.NoError(c.t, err)
	require.Equal(c.t, want, response.StatusCode, "%s: %s", route, text)
	return string(text), response.Header
}

func TestThePageIsServedAndMayLoadNothingFromElsewhere(t *testing.T) {
	c := start(t)
	for path, kind := range map[string]string{"/": "html", "/base.css": "css", "/page.js": "javascript"} {
		body, headers := c.call(http.StatusOK, "GET "+path, "")
		require.NotEmpty(t, body)
		require.Contains(t, headers.Get("Content-Type"), kind)
		require.Contains(t, headers.Get("Content-Security-Policy"), "default-src 'none'")
	}
	c.call(http.StatusNotFound, "GET /other", "")
}

func TestOtherSitesAreKeptOut(t *testing.T) {
	c := start(t)
	for name, want := range map[string]int{
		"localhost:8890": http.StatusOK, "[::1]:8890": http.StatusOK, "LAKE.example": http.StatusOK,
		"rebound.example": http.StatusForbidden, "192.0.2.1": http.StatusForbidden,
		"otlp.example": http.StatusForbidden, // The public name counts only for a server beyond loopback.
	} {
		c.call(want, "GET /api/status", "", "Host", name)
	}
	c.call(http.StatusForbidden, "POST /api/flush", "", "Origin", "https://elsewhere.example")
	c.call(http.StatusNoContent, "POST /api/flush", "", "Origin", c.url)
	c.call(http.StatusMethodNotAllowed, "GET /api/flush", "")
}
