package counterparts

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/test/distro"
)

// program returns the path of one that the script has built.
func program(t *testing.T, variable, name string) string {
	if os.Getenv(variable) == "" {
		t.Skip("make counterparts runs this")
	}
	return filepath.Join(os.Getenv(variable), name)
}

func start(t *testing.T, address string, command *exec.Cmd) *distro.Server {
	server, err := distro.StartServer(address, command)
	require.NoError(t, err)
	t.Cleanup(func() { _ = server.Stop() })
	return server
}

// pair is a real server, and ours on a lake that has the same telemetry.
type pair struct {
	t            *testing.T
	theirs, ours *distro.Server
	// prefix is where ours has the API.
	prefix string
}

// newPair sends requests through a collector to both. The first half of the lake is compacted, and the rest is not.
func newPair(t *testing.T, theirs *distro.Server, otlpURL, prefix string, requests []*request.Request) pair {
	lake := t.TempDir()
	c := distro.New(t.TempDir(), "lakehouse", distro.Settings{"url": lake})
	defer c.Kill()
	half := len(requests) / 2
	for i, some := range [][]*request.Request{requests[:half], requests[half:]} {
		require.NoError(t, c.Start())
		for _, r := range some {
			require.NoError(t, c.Send(r))
			require.NoError(t, distro.Send(otlpURL, r))
		}
		require.NoError(t, c.Stop())
		if i == 0 {
			_, err := distro.Lakehouse(t.Context(), "compact", lake)
			require.NoError(t, err)
		}
	}
	ours, err := distro.Serve(lake)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, ours.Stop()) })
	return pair{t, theirs, ours, prefix}
}

// ask returns both answers.
func ask[T any](p pair, path string, parameters ...any) (theirs, ours T) {
	p.t.Helper()
	body, err := p.theirs.Get(path, parameters...)
	require.NoError(p.t, err)
	require.NoError(p.t, json.Unmarshal(body, &theirs))
	body, err = p.ours.Get(p.prefix+path, parameters...)
	require.NoError(p.t, err)
	require.NoError(p.t, json.Unmarshal(body, &ours))
	return theirs, ours
}
