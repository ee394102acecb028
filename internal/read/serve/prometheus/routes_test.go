package prometheus

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTheVersionIsThatOfTheEngine(t *testing.T) {
	module, err := os.ReadFile("../../../../go.mod")
	require.NoError(t, err)
	require.Contains(t, string(module),
		"github.com/prometheus/prometheus v0."+strings.Replace(version, ".", "", 1)+"\n")
}
