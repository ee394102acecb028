package alerting_test

import (
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/read/serve/alerting"
	"github.com/otel-lakehouse/lakehouse/internal/read/serve/servetest"
)

func TestEachAlertmanagerIsToldAndItsPasswordIsShownNowhere(t *testing.T) {
	told := make(chan string, 10)
	mock := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		switch user, password, _ := r.BasicAuth(); r.URL.Path {
		case "/hangs/api/v2/alerts":
			<-r.Context().Done()
		case "/moved/api/v2/alerts":
			http.Redirect(w, r, "/api/v2/alerts", http.StatusMovedPermanently)
		default:
			told <- strings.Join([]string{r.Method, r.URL.Path, user, password}, " ")
		}
	}))
	defer mock.Close()
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	require.NoError(t, err)
	defer log.Close()
	lake := servetest.New(t)
	lake.Config.Log, lake.Config.Alerting.Rules = slog.New(slog.NewTextHandler(log, nil)), save(t, head)
	for _, path := range []string{"/hangs", "/moved/", "/works/api/v2/alerts"} {
		u, err := alerting.ParseAlertmanager("http://ann:hush%2F1@" + mock.Listener.Addr().String() + path)
		require.NoError(t, err)
		lake.Config.Alerting.Alertmanagers = append(lake.Config.Alerting.Alertmanagers, u)
	}
	require.NoError(t, lake.Server().LoadRules())
	require.Equal(t, "POST /works/api/v2/alerts ann hush/1", <-told)
	require.Eventually(t, func() bool {
		failed := `errors_total{alertmanager="` + mock.URL + `/moved/api/v2/alerts"} 1`
		return strings.Contains(lake.Get(http.StatusOK, "/metrics"), failed)
	}, time.Minute, 10*time.Millisecond)
	logged, _ := os.ReadFile(log.Name())
	require.Contains(t, string(logged), "301 Moved")
	shown := string(logged) + lake.Get(http.StatusOK, "/metrics") + lake.Get(http.StatusOK, rulesPath)
	require.NotContains(t, shown, "hush")
	lake.Server().Close()
}

func TestAMistypedURLIsNotRepeated(t *testing.T) {
	for _, text := range []string{
		"ann:hush@localhost:9093", "http://ann:hush%@localhost", "http://ann:12/hush@localhost",
		"http://ann:12#hush@localhost", "http://localhost?token=hush", "localhost:9093", "http://",
	} {
		_, err := alerting.ParseAlertmanager(text)
		require.Error(t, err, text)
		require.NotContains(t, err.Error(), "hush")
	}
}
