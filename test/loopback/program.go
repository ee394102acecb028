package loopback

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/test/distro"
)

// startServer runs a program in a folder of its own until the test ends. A failed test shows the end of its log.
func startServer(t testing.TB, server *exec.Cmd) {
	server.Dir = t.TempDir()
	log, err := os.Create(filepath.Join(server.Dir, "server.log"))
	require.NoError(t, err)
	defer log.Close()
	server.Stdout, server.Stderr = log, log
	require.NoError(t, server.Start())
	t.Cleanup(func() {
		_ = server.Process.Kill()
		_ = server.Wait()
		if t.Failed() {
			text, _ := os.ReadFile(log.Name())
			t.Logf("the log of %s ends:\n%s", filepath.Base(server.Path), text[max(len(text)-4000, 0):])
		}
	})
}

func freePort() string {
	_, port, _ := net.SplitHostPort(distro.FreeAddress())
	return port
}
