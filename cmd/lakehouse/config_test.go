package main

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/cli/configfile"
)

func configOf(t *testing.T, text string) string {
	return write(t, filepath.Join(t.TempDir(), "config.yaml"), text)
}

func exporterWith(t *testing.T, settings string) string {
	return configOf(t, "exporters: {lakehouse: {"+settings+"}}")
}

func TestEachCommandNamesAnUnsetVariableThatItNeeds(t *testing.T) {
	lake, file := t.TempDir(), logsFile(t, "a user=1", "b user=42")
	do(t, "import", lake, file)
	erase := []string{"delete", lake, "--attr", "user=42", "--yes"}
	part := write(t, filepath.Join(t.TempDir(), "part.yaml"), `url: "${env:ABSENT}"`)
	for settings, words := range map[string][]string{
		`archive: {url: "${env:ABSENT}"}`:                            erase,
		`archive: {url: "${ABSENT}"}`:                                erase,
		`archive: {url: "/cold/${env:ABSENT}/otel"}`:                 erase,
		`archive: {replicas: [/copy, "${env:ABSENT}"]}`:              erase,
		`archive: "${env:ABSENT}"`:                                   erase,
		`archive: "${file:` + part + `}"`:                            erase,
		`archive: "${file:${env:ABSENT}/archive.yaml}"`:              erase,
		`journal: {directory: "${env:ABSENT}"}`:                      erase,
		`journal: "${env:ABSENT}"`:                                   erase,
		`url: "${env:ABSENT}"`:                                       {"drain"},
		`format: "${env:ABSENT}"`:                                    {"import", lake, file},
		`tables: [{name: logs, retention: "${env:ABSENT}"}]`:         {"import", lake, file},
		`tables: [{name: logs, where: "${env:ABSENT}"}]`:             {"test", file},
		`promote: [{attribute: user, type: "${env:ABSENT}"}]`:        {"promote", lake},
		`upkeep: {vacuum_after: "${env:ABSENT}"}`:                    {"usage", lake},
		`iceberg: {catalog: {properties: {token: "${env:ABSENT}"}}}`: {"iceberg", lake},
	} {
		_, messages := expect(t, 1, "", append(words, "--config", exporterWith(t, settings))...)
		require.Contains(t, messages, "variable ABSENT", settings)
	}
	for _, whole := range []string{`exporters: "${env:ABSENT}"`, `exporters: {lakehouse: "${env:ABSENT}"}`} {
		_, messages := expect(t, 1, "", append(erase, "--config", configOf(t, whole))...)
		require.Contains(t, messages, "variable ABSENT", whole)
	}
	require.Equal(t, "a b", bodies(t, lake))
}

func TestACommandDoesWithoutTheVariablesThatItDoesNotNeed(t *testing.T) {
	t.Setenv("NUMBER", "007")
	lake := t.TempDir()
	config := configOf(t, `
receivers: {otlp: {protocols: {http: {endpoint: "${env:ABSENT}:4318"}}}}
extensions: {bearertokenauth: {token: "${file:/no/such/secret}"}}
exporters:
  otlp: {endpoint: "${env:ABSENT}", headers: {key: "${vault:key}"}}
  lakehouse/other: {url: "${env:ABSENT}", schema: "${env:ABSENT}"}
  lakehouse:
    url: ${env:ABSENT}
    schema: ${env:ABSENT:-otel}
    commit: {interval: "${env:ABSENT}"}
    envelope: {site_id: {default: "${env:NUMBER}"}}
    status: {endpoint: "${env:ABSENT}:8890"}
    archive: {replicas: ["${env:ABSENT}"]}
    iceberg: {interval: "${env:ABSENT}", catalog: {uri: "${env:ABSENT}"}}
`)
	do(t, "import", lake, logsFile(t, "a"), "--config", config, "--exporter", "lakehouse")
	require.Equal(t, "a,007", answer(t, lake, "select otel_body, site_id from logs"))
	require.DirExists(t, filepath.Join(lake, "logs", "metadata"), "iceberg is still on")
	do(t, "usage", lake, "--config", config, "--exporter", "lakehouse/other")

	config = exporterWith(t, `url: "${env:ABSENT}", tables: [{name: logs, retention: "${env:ABSENT}"}]`)
	do(t, "delete", lake, "--attr", "user=42", "--yes", "--config", config)
}

func TestTheCommandsThatNeedSettingsTakeAConfig(t *testing.T) {
	require.NotEmpty(t, configfile.Commands())
	for _, name := range configfile.Commands() {
		require.Contains(t, do(t, name, "--help"), "--config", name)
	}
}

func TestAConfigWithTwoExportersIsAWrongCallWithoutTheFlag(t *testing.T) {
	config := configOf(t, "exporters: {lakehouse/a: {url: a}, lakehouse/b: {url: b}}")
	_, messages := expect(t, 2, "", "usage", t.TempDir(), "--config", config)
	require.Contains(t, messages, "pick one with --exporter")
}
