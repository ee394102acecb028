package main

import (
	"fmt"
	"log/slog"
	"maps"
	"net"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"slices"
	"sync"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/otel-lakehouse/lakehouse/internal/foundation/hosts"
	"github.com/otel-lakehouse/lakehouse/internal/read/serve"
	"github.com/otel-lakehouse/lakehouse/internal/read/serve/access"
)

func serveCommand() *cobra.Command {
	c := &cobra.Command{
		Use:   "serve LAKE",
		Short: "Show the lake in a browser and in Grafana, and evaluate alerting rules",
		Long: `Show the lake's otel tables in a browser, at http://HOST:8891, and answer the query APIs of
Jaeger, Prometheus and Loki from them. It only reads.

Give Grafana's data sources the URLs http://HOST:8891/jaeger, http://HOST:8891/prometheus and http://HOST:8891.
An address that other machines can reach needs --access, --token-file or --basic-auth-file.

With --rules or --log-rules it also evaluates alerting rules.
At SIGHUP it reads the files of its readers and of its rules again.`,
		Example: `  lakehouse serve ./lake
  lakehouse serve ./lake --rules rules.yaml --alertmanager http://127.0.0.1:9093
  lakehouse serve s3://bucket/otel --listen :8891 --token-file token --tls-cert cert.pem --tls-key key.pem`,
		Args: cobra.ExactArgs(1),
	}
	flags := addServeFlags(c)
	c.RunE = func(c *cobra.Command, arguments []string) error {
		if err := flags.check(c.Context()); err != nil {
			return err
		}
		if err := flags.open(c, arguments[0]); err != nil {
			return err
		}
		config := flags.Config
		listener, err := net.Listen("tcp", config.Guard.Listen)
		if err != nil {
			return fmt.Errorf("%w; choose another address with --listen", err)
		}
		defer listener.Close()
		if os.Getenv("GOMEMLIMIT") == "" { // Go would otherwise let garbage double what the queries keep.
			const least = 800 << 20 // The caches take up to half of that.
			debug.SetMemoryLimit(max(config.Bytes(), least))
		}
		// So little stays alive between queries that Go would collect garbage after each row group.
		// These bytes are never touched, so they take no memory themselves.
		ballast := make([]byte, 32<<20)
		defer runtime.KeepAlive(ballast)
		server := serve.New(config)
		defer server.Close()
		reloads := map[string]func() error{}
		if config.Alerting.HasRules() {
			if err := server.LoadRules(); err != nil {
				return err
			}
			reloads["rules"] = server.LoadRules
		}
		if len(config.Readers) > 0 {
			reloads["readers"] = func() error { return reloadReaders(server, flags.readerFiles) }
		}
		if len(reloads) > 0 { // Otherwise SIGHUP ends it, as it does any program whose terminal is closed.
			defer reloadOnHangUp(reloads, config.Log)()
		}
		announce(c, config, listener.Addr())
		return server.Serve(c.Context(), listener)
	}
	return c
}

func reloadReaders(server *serve.Server, files access.Files) error {
	readers, err := files.Read()
	if err != nil {
		return err
	}
	return server.SetReaders(readers)
}

// reloadOnHangUp loads some things again at each SIGHUP, until the function that it returns is called.
func reloadOnHangUp(reloads map[string]func() error, log *slog.Logger) (stop func()) {
	hangUps := make(chan os.Signal, 1)
	signal.Notify(hangUps, syscall.SIGHUP)
	var reloading sync.WaitGroup
	reloading.Go(func() {
		for range hangUps {
			for _, what := range slices.Sorted(maps.Keys(reloads)) { // A rule may name a reader.
				if err := reloads[what](); err != nil {
					log.Error("The files of the "+what+" were refused, and the old "+what+" go on", "error", err)
				} else {
					log.Info("The " + what + " were reloaded")
				}
			}
		}
	})
	return func() {
		signal.Stop(hangUps)
		close(hangUps)
		reloading.Wait()
	}
}

func announce(c *cobra.Command, config serve.Config, address net.Addr) {
	url := "http://" + address.String()
	if config.TLS != nil {
		url = "https://" + address.String()
	} else if !hosts.OnLoopback(config.Guard.Listen) {
		note(c, "Without --tls-cert, passwords and telemetry cross the network as plain text.")
	}
	if config.Alerting.HasRules() && len(config.Alerting.Alertmanagers) == 0 {
		note(c, "Without --alertmanager, nobody is paged. Alerts only show at %s/prometheus/api/v1/alerts.", url)
	}
	note(c, "Serving %s. Ctrl-C stops it.", config.Root.URL(""))
	note(c, "Explore it at %s. The URLs for Grafana's data sources are:", url)
	note(c, "  Jaeger      %s/jaeger", url)
	note(c, "  Prometheus  %s/prometheus", url)
	note(c, "  Loki        %s", url)
}
