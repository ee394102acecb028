package main

import (
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/service/settings"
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

func TestAVariableThatLeavesItsSettingEmptyIsNamedToo(t *testing.T) {
	t.Setenv("BLANK", "")
	flags := configFlags{command: "delete", file: exporterWith(t, `archive: {url: "${env:BLANK}"}`)}
	_, _, err := flags.load(t.Context())
	require.ErrorContains(t, err, "archive.url needs the environment variable BLANK, which is empty")

	flags.file = exporterWith(t, `archive: {url: "${env:BLANK:-}", replicas: ["/copy${env:BLANK}"]}`)
	lake, _, err := flags.load(t.Context())
	require.NoError(t, err)
	require.Equal(t, &settings.Archive{WorkspaceID: "default", Replicas: []string{"/copy"}}, lake.Archive.Get())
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

func TestASettingThatIsLeftOutTakesNoOtherWithIt(t *testing.T) {
	file := exporterWith(t, `journal: {directory: /journal, max_size: "${env:ABSENT}"}`)
	lake, _, err := (&configFlags{command: "delete", file: file}).load(t.Context())
	require.NoError(t, err)
	require.Equal(t, settings.Journal{Directory: "/journal", MaxSize: settings.Default().Journal.MaxSize}, lake.Journal)
}

func TestUsedByListsRealSettingsAndCommands(t *testing.T) {
	for field := range reflect.TypeFor[settings.Lake]().Fields() {
		require.Contains(t, usedBy, field.Tag.Get("mapstructure"))
	}
	for setting, commands := range usedBy {
		require.LessOrEqual(t, strings.Count(setting, "."), 1, "leaveOut goes two levels deep")
		for _, name := range commands {
			require.Contains(t, do(t, name, "--help"), "--config", setting)
		}
	}
}
