package configfile

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"

	"github.com/otel-lakehouse/lakehouse/internal/service/settings"
)

// load reads some exporters for the command delete.
func load(t *testing.T, exporters, picked string) (settings.Lake, component.ID, error) {
	file := File{Path: filepath.Join(t.TempDir(), "config.yaml"), Exporter: picked, Command: "delete"}
	require.NoError(t, os.WriteFile(file.Path, []byte("exporters: {"+exporters+"}"), 0o600))
	lake := settings.Default()
	id, err := file.Load(t.Context(), component.MustNewType("lakehouse"), &lake)
	return lake, id, err
}

func TestOneOfSeveralExportersMustBePicked(t *testing.T) {
	const exporters = "otlp: {}, lakehouse/a: {url: first}, lakehouse/b: {url: second}"
	_, _, err := load(t, exporters, "")
	require.ErrorAs(t, err, new(AmbiguousError))
	_, _, err = load(t, exporters, "otlp")
	require.ErrorContains(t, err, "has no such lakehouse exporter")
	lake, id, err := load(t, exporters, "lakehouse/b")
	require.NoError(t, err)
	require.Equal(t, "second", lake.URL)
	require.Equal(t, "lakehouse/b", id.String())
}

func TestAVariableThatLeavesItsSettingEmptyIsNamed(t *testing.T) {
	t.Setenv("BLANK", "")
	_, _, err := load(t, `lakehouse: {archive: {url: "${env:BLANK}"}}`, "")
	require.ErrorContains(t, err, "archive.url needs the environment variable BLANK, which is empty")

	lake, _, err := load(t, `lakehouse: {archive: {url: "${env:BLANK:-}", replicas: ["/copy${env:BLANK}"]}}`, "")
	require.NoError(t, err)
	require.Equal(t, &settings.Archive{WorkspaceID: "default", Replicas: []string{"/copy"}}, lake.Archive.Get())
}

func TestASettingThatIsLeftOutTakesNoOtherWithIt(t *testing.T) {
	lake, _, err := load(t, `lakehouse: {journal: {directory: /journal, max_size: "${env:ABSENT}"}}`, "")
	require.NoError(t, err)
	require.Equal(t, settings.Journal{Directory: "/journal", MaxSize: settings.Default().Journal.MaxSize}, lake.Journal)
}

func TestUsedByListsEverySetting(t *testing.T) {
	for field := range reflect.TypeFor[settings.Lake]().Fields() {
		require.Contains(t, usedBy, field.Tag.Get("mapstructure"))
	}
	for setting := range usedBy {
		require.LessOrEqual(t, strings.Count(setting, "."), 1, "leaveOut goes two levels deep")
	}
}
