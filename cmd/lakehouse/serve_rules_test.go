//go:build unix

package main

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const recordingRule = "groups:\n- name: shop\n  rules:\n  - {record: job:up:sum, expr: sum(up)}\n"

func TestServeReloadsItsRulesAtAHangUp(t *testing.T) {
	rule := func(name string) string {
		return "groups: [{name: shop, rules: [{alert: " + name + ", expr: vector(1)}]}]"
	}
	file := write(t, filepath.Join(t.TempDir(), "rules.yaml"), rule("First"))
	url := serving(t, t.TempDir(), "--rules", file)
	await := func(path, want string) {
		require.Eventually(t, func() bool {
			_, body := fetch(t, http.DefaultClient, url+path, "")
			return strings.Contains(body, want)
		}, time.Minute, 10*time.Millisecond, want)
	}
	write(t, file, recordingRule)
	require.NoError(t, syscall.Kill(os.Getpid(), syscall.SIGHUP))
	await("/metrics", "lakehouse_serve_rules_loaded 0")
	await("/prometheus/api/v1/alerts", "First")
	write(t, file, rule("Second"))
	require.NoError(t, syscall.Kill(os.Getpid(), syscall.SIGHUP))
	await("/prometheus/api/v1/alerts", "Second")
}

func TestServeDoesNotStartWithBadRulesOrABadAlertmanager(t *testing.T) {
	file := write(t, filepath.Join(t.TempDir(), "rules.yaml"), recordingRule)
	serve := []string{"serve", t.TempDir(), "--listen", "127.0.0.1:0"}
	_, messages := expect(t, 1, "", append(serve, "--rules", file)...)
	require.Contains(t, messages, `rules.yaml: line 4: "job:up:sum" is a recording rule`)
	_, messages = expect(t, 2, "", append(serve, "--alertmanager", "http://127.0.0.1:9093")...)
	require.Contains(t, messages, "needs --rules")
	_, messages = expect(t, 2, "", append(serve, "--rules", file, "--alertmanager", "ann:hush@127.0.0.1:9093")...)
	require.Contains(t, messages, "URL 1 of --alertmanager")
	require.NotContains(t, messages, "hush")
}
