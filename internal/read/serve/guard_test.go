package serve_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/read/serve"
	"github.com/otel-lakehouse/lakehouse/internal/read/serve/access"
	"github.com/otel-lakehouse/lakehouse/internal/read/serve/servetest"
)

func TestOnlyLoopbackMayBeOpen(t *testing.T) {
	for address, isFine := range map[string]bool{
		"127.0.0.1:1": true, "localhost:1": true, "[::1]:1": true, ":1": false, "0.0.0.0:1": false, "lake:1": false,
	} {
		config := serve.Config{Guard: serve.Guard{Listen: address}}
		require.Equal(t, isFine, config.CheckReaders(nil) == nil, address)
		require.NoError(t, config.CheckReaders(access.Readers{{Tokens: []string{"0123456789abcdef"}}}))
	}
}

func TestEveryRouteButReadyAndThePageNeedsTheSecret(t *testing.T) {
	lake := servetest.New(t)
	lake.Config.Readers = access.Readers{{Tokens: []string{"old", "new"}}, {Users: []string{"grafana:pa:ss"}}}
	paths := []string{
		"/explorer/api/logs", "/metrics", "/loki/api/v1/labels", "/jaeger/api/services", "/prometheus/api/v1/labels",
	}
	for _, path := range paths {
		for header, status := range map[string]int{
			"Bearer new": 200, "bearer old": 200, "Basic Z3JhZmFuYTpwYTpzcw==": 200,
			"": 401, "Bearer ": 401, "Bearer ne": 401, "new": 401, "Basic Z3JhZmFuYTpwYQ==": 401,
			"Bearer grafana:pa:ss": 401,
		} {
			lake.Header.Set("Authorization", header)
			lake.Get(status, path)
		}
	}
	lake.Header.Del("Authorization")
	for _, path := range []string{"/ready", "/", "/explorer/main.js", "/explorer/dom.js"} {
		lake.Get(http.StatusOK, path)
	}
}

func TestAnUnknownHostIsRefused(t *testing.T) {
	lake := servetest.New(t)
	lake.Config.Guard.Hosts = []string{"Lake.example"}
	for host, want := range map[string]int{
		"localhost:8891": 200, "[::1]:8891": 200, "lake.example": 200, "other.example:8891": 403, "192.0.2.1": 403,
	} {
		r := lake.Request("/loki/api/v1/labels")
		r.Host = host
		status, _ := lake.Do(r)
		require.Equal(t, want, status, host)
	}
}
