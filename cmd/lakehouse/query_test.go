package main

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/columnar/render"
	"github.com/otel-lakehouse/lakehouse/internal/read/query"
	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/storage/vfs"
)

func TestThePromptObeysItsCommandsAndOutlivesAMistake(t *testing.T) {
	t.Setenv("LAKEHOUSE_HISTORY", filepath.Join(t.TempDir(), "history"))
	session, err := query.Open(t.Context(), store.Local(vfs.OS, shopLake(t)), query.Options{})
	require.NoError(t, err)
	defer session.Close()
	var stdout, stderr strings.Builder
	c := queryCommand()
	c.SetContext(t.Context())
	c.SetOut(&stdout)
	c.SetErr(&stderr)
	c.SetIn(strings.NewReader(".tables\r.format csv\r.schema logs\rselec;\r.nonsense\r.help\r" +
		"select count(*) as n\rfrom traces;\r.quit\rselect 'late';\r"))
	require.NoError(t, (&console{command: c, session: session, format: new(render.Table)}).prompt())
	out, messages := stdout.String(), stderr.String()
	require.Contains(t, out, "\notel_attributes,\"MAP(VARCHAR, VARCHAR)\"\n")
	require.True(t, strings.HasSuffix(out, "\nn\n5\n"), out)
	for _, want := range []string{"Tables: events, ", "syntax error", "no command .nonsense", ".schema [TABLE]"} {
		require.Contains(t, messages, want)
	}
}
