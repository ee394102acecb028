package main

import (
	"bufio"
	"context"
	"crypto/x509"
	"encoding/pem"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"
)

// serving starts the command on a free port, and returns the URL that it prints.
func serving(t *testing.T, arguments ...string) string {
	ctx, stop := context.WithCancel(t.Context())
	printed, messages := io.Pipe()
	status := make(chan int)
	go func() {
		got := run(ctx, append([]string{"serve", "--listen", "127.0.0.1:0"}, arguments...), nil, io.Discard, messages)
		messages.Close()
		status <- got
	}()
	t.Cleanup(func() {
		stop()
		require.Zero(t, <-status)
	})
	lokiLine := regexp.MustCompile(`Loki +(\S+)`)
	for lines := bufio.NewScanner(printed); lines.Scan(); {
		if match := lokiLine.FindStringSubmatch(lines.Text()); match != nil {
			printed.Close()
			return match[1]
		}
	}
	return ""
}

func fetch(t *testing.T, client *http.Client, url, token string) (status int, body string) {
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
	require.NoError(t, err)
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := client.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	data, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(data)
}

func TestServeWithTLSAndAToken(t *testing.T) {
	lender := httptest.NewTLSServer(nil) // It has a certificate for 127.0.0.1, and a client that trusts it.
	defer lender.Close()
	certificate, dir := lender.TLS.Certificates[0], t.TempDir()
	key, err := x509.MarshalPKCS8PrivateKey(certificate.PrivateKey)
	require.NoError(t, err)
	asPEM := func(kind string, data []byte) string {
		return write(t, filepath.Join(dir, kind), string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: data})))
	}
	lake := t.TempDir()
	do(t, "import", lake, shopFile)
	url := serving(t, lake, "--token-file", write(t, filepath.Join(dir, "token"), "a secret of some length\n"),
		"--tls-cert", asPEM("CERTIFICATE", certificate.Certificate[0]), "--tls-key", asPEM("PRIVATE KEY", key))
	status, body := fetch(t, lender.Client(), url+"/jaeger/api/traces/"+failedTrace, "a secret of some length")
	require.Equal(t, http.StatusOK, status, body)
	require.Contains(t, body, `"error"`)
	status, _ = fetch(t, lender.Client(), url+"/jaeger/api/services", "guess")
	require.Equal(t, http.StatusUnauthorized, status)
}

func TestServeRefusesAWrongCallBeforeItListens(t *testing.T) {
	for want, flags := range map[string][]string{
		"needs --access": {"--listen", ":0"}, "HOST:PORT": {"--listen", "8891"},
		"go together": {"--tls-key", "key.pem"}, "above zero": {"--max-concurrent", "0"},
	} {
		_, messages := expect(t, 2, "", append([]string{"serve", t.TempDir()}, flags...)...)
		require.Contains(t, messages, want)
	}
}

func TestGrafanasDataSourcesPassTheirHealthChecksAndLinkToEachOther(t *testing.T) {
	data, err := os.ReadFile("../../deploy/grafana-datasources.yaml")
	require.NoError(t, err)
	var file struct {
		Datasources []struct{ UID, Type, URL string }
	}
	require.NoError(t, yaml.Unmarshal(data, &file))
	checks := map[string]string{
		"jaeger": "/api/services", "prometheus": "/api/v1/query?query=1%2B1&time=4",
		"loki": "/loki/api/v1/query?query=vector(1)%2Bvector(1)&time=4000000000",
	}
	require.Len(t, file.Datasources, len(checks))
	url, uids := serving(t, t.TempDir()), []string(nil)
	for _, source := range file.Datasources {
		path, isDefault := strings.CutPrefix(source.URL, "http://127.0.0.1:8891")
		require.True(t, isDefault)
		status, body := fetch(t, http.DefaultClient, url+path+checks[source.Type], "")
		require.Equal(t, http.StatusOK, status, body)
		uids = append(uids, source.UID)
	}
	for _, link := range regexp.MustCompile(`datasourceUid: (\S+)`).FindAllStringSubmatch(string(data), -1) {
		require.Contains(t, uids, link[1])
	}
}
