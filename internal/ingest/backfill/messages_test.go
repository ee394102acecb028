package backfill

import (
	"crypto/sha256"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestEmptyFramesAreHashedButNotVisited(t *testing.T) {
	const empty, text = "\x00\x00\x00\x00", `{"resourceLogs":[]}`
	file := strings.NewReader(empty + empty + "\x00\x00\x00\x13" + text)
	var visited []message
	require.NoError(t, eachMessage(t.Context(), "f", file, func(m message) error {
		visited = append(visited, m)
		return nil
	}))
	var chain [sha256.Size]byte
	for _, data := range []string{"", "", text} {
		chain = sha256.Sum256(append(chain[:], data...))
	}
	require.Len(t, visited, 1)
	require.EqualValues(t, 3, visited[0].number)
	require.Equal(t, hash(chain[:]), visited[0].hash)
}
