package main

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"sync"
	"time"

	"github.com/otel-lakehouse/lakehouse/internal/telemetry/streams"
	"github.com/otel-lakehouse/lakehouse/test/distro"
)

// pageLake is made anew each time, since the shop's past would otherwise be there twice.
const pageLake = "build/demo/lake"

//go:embed rules.yaml
var rules []byte

// demoPage shows the explorer on half an hour of the shop, with an incident that began twelve minutes ago.
func demoPage(ctx context.Context, opensBrowser bool) error {
	const rulesFile = "build/demo/rules.yaml"
	secret, statusAddress := streams.NewSecret(), unlessTaken("127.0.0.1:8890")
	collector := newCollector(pageLake, secret, statusAddress)
	collector.Set("3s", "exporters", "lakehouse", "commit", "interval")
	if err := cmp.Or(os.RemoveAll(pageLake), collector.Start()); err != nil {
		return err
	}
	defer collector.Kill()
	err := cmp.Or(os.WriteFile(rulesFile, rules, 0o600), useCollector(ctx, endpointOf(collector), secret))
	if err != nil {
		return err
	}
	fmt.Println("A collector is running. Sending it the last half hour of a shop with the Go SDK.")
	ctx, fail := context.WithCancelCause(ctx)
	var serving sync.WaitGroup
	caughtUp := func() {
		serving.Go(func() {
			fail(explore(ctx, rulesFile, func(url string) {
				fmt.Printf("Its status page is at http://%s. To send your own, the secret is %s\n", statusAddress,
					secret)
				fmt.Printf("Something is wrong in the shop. Find out what at %s\n", url)
				fmt.Println("docs/guides/investigate.md has the way. Press Ctrl-C to finish.")
				if opener := cmp.Or(map[string]string{"darwin": "open"}[runtime.GOOS], "xdg-open"); opensBrowser {
					_ = exec.Command(opener, url).Start()
				}
			}))
		})
	}
	now := time.Now()
	err = runShop(ctx, plot{
		start: now.Add(-30 * time.Minute), incident: now.Add(-12 * time.Minute), pause: 200 * ms, caughtUp: caughtUp,
	})
	fail(err)
	serving.Wait()
	_ = collector.Stop() // Ctrl-C has reached it too.
	if err := context.Cause(ctx); !errors.Is(err, context.Canceled) {
		return err
	}
	fmt.Printf("\nThe lake stays in %s. To look at it again, run: bin/lakehouse serve %[1]s\n", pageLake)
	return nil
}

// explore serves the lake until the context ends. It tells its URL once the past has been committed.
func explore(ctx context.Context, rulesFile string, tell func(url string)) error {
	const latency = 8 * time.Second
	select {
	case <-ctx.Done():
		return nil
	case <-time.After(latency / 2):
	}
	address := unlessTaken("127.0.0.1:8891")
	server, err := distro.StartServer(address, exec.Command(distro.Program("lakehouse"), "serve", pageLake,
		"--listen", address, "--rules", rulesFile, "--latency-offset", latency.String()))
	if err != nil {
		return err
	}
	tell("http://" + address + "/?from=30m")
	<-ctx.Done()
	_ = server.Stop()
	return nil
}
