package upkeep

import (
	"regexp"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/table/tabletest"
)

func TestAClaimOfVersionOneIsHonouredAndIsWhatIsWritten(t *testing.T) {
	const stored = `{"version":1,"holder":"x","renewed":"2000-01-01T00:00:00Z","termNanoseconds":180000000000,` +
		`"files":[6185198384051225168]}`
	synctest.Test(t, func(t *testing.T) {
		root, file := tabletest.Memory(), table.File{Key: "otel_date=2026-01-01/part-a.zstd.parquet"}
		require.NoError(t, root.Put(t.Context(), claimsFolder+"7", store.Bytes([]byte(stored))))
		c := claims{store: root, folder: claimsFolder}
		claimed, err := c.look(t.Context())
		require.NoError(t, err)
		require.Equal(t, map[fileHash]bool{hashOf(file): true}, claimed)

		_, err = c.take(t.Context(), []table.File{file})
		require.NoError(t, err)
		written, err := store.Get(t.Context(), root, claimsFolder+"8")
		require.NoError(t, err)
		varying := regexp.MustCompile(`"(holder|renewed)":"[^"]+",`)
		require.JSONEq(t, varying.ReplaceAllString(stored, ""), varying.ReplaceAllString(string(written), ""))
	})
}
