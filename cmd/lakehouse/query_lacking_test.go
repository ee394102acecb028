package main

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAColumnThatSomeFilesLackIsNamedUntilPromoteFillsIt(t *testing.T) {
	for _, format := range []string{"delta", "hive"} {
		lake := t.TempDir()
		config := configWith(t, lake, "promote: [{attribute: cart.total, type: long}], format: "+format)
		do(t, "import", lake, logsFile(t, "old cart.total=950"), "--config", configWith(t, lake, "format: "+format))
		do(t, "import", lake, logsFile(t, "new cart.total=990", "small cart.total=1"), "--config", config)
		const large = "select count(*) as n from logs where cart_total > 900"
		out, messages := expect(t, 0, "", "query", lake, large, "--format", "csv")
		require.Equal(t, "n\n1\n", out)
		require.Equal(t, "Warning: column cart_total is null in 1 file of table logs, written without that column. "+
			"lakehouse promote fills it from the attribute cart.total.\n", messages)
		_, messages = expect(t, 0, "", "query", lake, "select otel_body from logs")
		require.Empty(t, messages)
		_, messages = expect(t, 1, "", "delete", lake, "--where", "cart_total is null", "--yes")
		require.Contains(t, messages, "run lakehouse promote first")

		out = do(t, "promote", lake, "--config", config, "--format", "csv")
		require.Contains(t, out, "table,columns,files,rows,bytes\nlogs,cart_total,1,1,")
		out, messages = expect(t, 0, "", "query", lake, large, "--format", "csv")
		require.Equal(t, "n\n2\n", out)
		require.Empty(t, messages)
	}
}
