package inputs_test

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/cli/inputs"
)

func TestAFolderGivesItsFilesButNotTheHiddenOnes(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, fstest.MapFS{"a": {}, "sub/b": {}, ".hidden": {}, ".git/c": {}}))
	found, err := inputs.List(t.Context(), []string{dir})
	require.NoError(t, err)
	var names []string
	for _, in := range found {
		names = append(names, in.Name)
	}
	require.Equal(t, []string{filepath.Join(dir, "a"), filepath.Join(dir, "sub", "b")}, names)
}

func TestListSaysWhyItFindsNothing(t *testing.T) {
	_, err := inputs.List(t.Context(), []string{t.TempDir()})
	require.ErrorContains(t, err, "there are no files in")
	_, err = inputs.List(t.Context(), []string{"ftp://x"})
	require.ErrorAs(t, err, new(inputs.AddressError))
}

func TestStandardInputIsCopiedToAFileThatNotEvenAKillLeaves(t *testing.T) {
	temporary := t.TempDir()
	t.Setenv("TMPDIR", temporary)
	found, err := inputs.List(t.Context(), []string{"-"})
	require.NoError(t, err)
	content, release, err := found[0].Open(t.Context(), strings.NewReader("piped"))
	require.NoError(t, err)
	for range 2 {
		text, err := io.ReadAll(io.NewSectionReader(content, 0, content.Size()))
		require.NoError(t, err)
		require.Equal(t, "piped", string(text))
	}
	defer release()
	left, err := os.ReadDir(temporary)
	require.NoError(t, err)
	require.Empty(t, left)
}
