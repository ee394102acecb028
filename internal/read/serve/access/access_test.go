package access_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/read/serve/access"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/records"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
)

const secret = "0123456789abcdef"

func read(t *testing.T, text string) (access.Readers, error) {
	folder := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(folder, "token"), []byte("\ufeff"+secret+"\r\n"), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(folder, "access.yaml"), []byte(text), 0o600))
	readers, err := access.Files{Access: filepath.Join(folder, "access.yaml")}.Read()
	if err != nil {
		return nil, err
	}
	return readers, readers.Check([]string{"logs", "traces"})
}

func TestAFileGivesItsReadersHoweverItWasSaved(t *testing.T) {
	t.Setenv("CHECKOUT_TOKEN", "00001111222233334444")
	const text = `readers:
  - name: checkout
    token: ${env:CHECKOUT_TOKEN}
    tables: logs
    streams: &shop [shop/web]
    resource: {k8s.namespace.name: [checkout, no], service.version: 1.10}
  - {name: grafana, user: g, password: "${file:token}", streams: *shop}
---
readers:
  - name: on-call
    token: ["$${env:TAKEN_AS_TYPED}", "${file:token}"]
`
	shop := []request.Stream{{Project: "shop", Source: "web"}}
	resource := map[string][]string{"k8s.namespace.name": {"checkout", "no"}, "service.version": {"1.10"}}
	want := access.Readers{
		{
			Name: "checkout", Tokens: []string{"00001111222233334444"}, Tables: []string{"logs"},
			Limit: records.Limit{Streams: shop, Resource: resource},
		},
		{Name: "grafana", Users: []string{"g:" + secret}, Limit: records.Limit{Streams: shop}},
		{Name: "on-call", Tokens: []string{"${env:TAKEN_AS_TYPED}", secret}},
	}
	for _, saved := range []string{text, "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n"), "---\n" + text + "---\n"} {
		got, err := read(t, saved)
		require.NoError(t, err)
		require.Equal(t, want, got)
	}
}

func TestNoSlipWidensWhatAReaderSees(t *testing.T) {
	t.Setenv("EMPTY", "")
	for line, want := range map[string]string{
		"stream: [shop/web]":        `line 4: the key "stream" is unknown`,
		"streams:":                  "line 4: streams is empty",
		"streams: []":               "line 4: streams is empty",
		"streams: [shop]":           "line 4: a stream is PROJECT/SOURCE",
		"streams: [shop/*]":         "line 4: a stream is PROJECT/SOURCE",
		"tables: ~":                 "line 4: tables is empty",
		"tables: ${env:EMPTY}":      "line 4: tables: the environment variable EMPTY is not set",
		"tables: ${UNSET_VARIABLE}": "UNSET_VARIABLE is not set",
		"tables: ${vault:x}":        "not ${vault:...}",
		"tables: ${file:missing}":   "missing: no such file",
		"tables: [lgos]":            `the table "lgos" is not served`,
		"resource:":                 "line 4: there must be at least one KEY: VALUE",
		"resource: {}":              "line 4: there must be at least one KEY: VALUE",
		"resource: [team=a]":        "line 4: there must be at least one KEY: VALUE",
		"resource: {team: []}":      "line 4: team is empty",
		"resource: {k8s: {ns: a}}":  "line 4: k8s takes a value or a list",
		"resource: {a: b, a: c}":    `"a" already defined`,
		"token: again":              `"token" already defined`,
		"password: " + secret:       "needs a token, or one user with a password",
		"user: a":                   "needs a token, or one user with a password",
	} {
		_, err := read(t, "readers:\n  - name: a\n    token: "+secret+"\n    "+line+"\n")
		require.ErrorContains(t, err, want, line)
		require.NotContains(t, err.Error(), secret)
	}
}

func TestReadersThatCannotBeToldApartOrCanBeGuessedAreRefused(t *testing.T) {
	for readers, want := range map[string]string{
		"":                                      "readers must be a list",
		"[]":                                    "it has no readers",
		"[{token: S}]":                          "a reader needs one name",
		"[{name: a}]":                           "needs a token",
		"[{name: a, token: 1234}]":              "reader a: each token and password needs at least 16 characters",
		"[{name: a, user: S, password: 1234}]":  "at least 16 characters",
		"[{name: a, user: 'a:b', password: S}]": "no colon",
		"[{name: a, token: S}, {name: a, token: S2}]": `two readers have the name "a"`,
		"[{name: a, token: S}, {name: b, token: S}]":  "the readers a and b have the same secret",
	} {
		_, err := read(t, "readers: "+strings.ReplaceAll(readers, "S", secret))
		require.ErrorContains(t, err, want, readers)
	}
}

func TestUsersAreReadAsPeopleSaveThem(t *testing.T) {
	path := filepath.Join(t.TempDir(), "users")
	read := func(content string) (access.Readers, error) {
		require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
		return access.Files{Users: path}.Read()
	}
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("ann:pä\r\n")
	for _, content := range []string{"ann:pä", "\ufeffann:pä \r\n\r\n", "# Grafana\n\n ann:pä\n", wide} {
		readers, err := read(content)
		require.NoError(t, err)
		require.Equal(t, access.Readers{{Name: "ann", Users: []string{"ann:pä"}}}, readers)
	}
	for content, want := range map[string]string{"\n": "no secret", "ann": "USER:PASSWORD", "ann:$2y$05$x": "hash"} {
		_, err := read(content)
		require.ErrorContains(t, err, want)
	}
}
