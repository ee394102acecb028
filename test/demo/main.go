// Demo starts the distro, sends it a small shop's telemetry with the OpenTelemetry
// Go SDK, and asks the lake a few questions. `make demo` runs it.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/otel-lakehouse/lakehouse/internal/telemetry/streams"
	"github.com/otel-lakehouse/lakehouse/test/distro"
)

const lake = "./lake"

type settings = distro.Settings

var questions = []struct{ title, sql string }{
	{"Errors by service", `select otel_service_name as service, count(*) as errors, any_value(otel_body) as example
from logs where otel_severity_number >= 17 group by 1 order by 2 desc`},
	{"p95 latency", `select otel_service_name as service, otel_span_name as operation, count(*) as calls,
  round(quantile_cont((otel_end_time_unix_nano - otel_start_time_unix_nano) / 1e6, 0.95), 1) as p95_ms
from traces group by 1, 2 order by p95_ms desc`},
	{"The slowest spans that logged an error", `select t.otel_span_name as operation, l.otel_body as log,
  round((t.otel_end_time_unix_nano - t.otel_start_time_unix_nano) / 1e6) as ms, t.otel_trace_id as trace_id
from logs l join traces t using (otel_trace_id, otel_span_id)
where l.otel_severity_number >= 17 order by ms desc limit 3`},
	{"Metrics, this machine's among them", `select otel_name as metric, otel_instrument as instrument,
  count(*) as points from metrics group by 1, 2 order by 1`},
}

func main() {
	page := flag.Bool("page", false, "play an incident, with the explorer open, until Ctrl-C")
	opensBrowser := flag.Bool("browser", true, "with -page, open a browser")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	var err error
	if *page {
		err = demoPage(ctx, *opensBrowser)
	} else {
		err = demo(ctx)
	}
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// unlessTaken prefers the usual address.
func unlessTaken(address string) string {
	if distro.Listening(address) {
		return distro.FreeAddress()
	}
	return address
}

func newCollector(lake, secret, pageAddress string) *distro.Collector {
	c := distro.New("build/demo", "lakehouse", settings{"url": lake, "commit": settings{"interval": "10s"}})
	c.Set(settings{"endpoint": pageAddress, "public_url": "http://" + c.HTTP}, "exporters", "lakehouse", "status")
	stream := settings{"project": "shop", "source": "web", "secret": secret}
	c.Set([]any{stream}, "extensions", "lakehouse_streams", "streams")
	c.Set([]string{"lakehouse_streams"}, "service", "extensions")
	receiver := settings{"endpoint": c.HTTP, "middlewares": []any{settings{"id": "lakehouse_streams"}}}
	c.Set(settings{"http": receiver}, "receivers", "otlp", "protocols")
	c.Set(settings{"collection_interval": "1s", "initial_delay": "0s"}, "receivers", "host_metrics")
	c.Set(settings{"memory": nil, "load": nil}, "receivers", "host_metrics", "scrapers")
	c.Set([]string{"otlp", "host_metrics"}, "service", "pipelines", "metrics", "receivers")
	return c
}

func endpointOf(c *distro.Collector) string { return "http://" + c.HTTP + "/otlp/shop/web" }

func demo(ctx context.Context) error {
	secret := streams.NewSecret()
	collector := newCollector(lake, secret, unlessTaken("127.0.0.1:8890"))
	if err := collector.Start(); err != nil {
		return err
	}
	defer collector.Kill()
	fmt.Println("A collector is running. Sending it logs, metrics and traces with the Go SDK.")
	if err := useCollector(ctx, endpointOf(collector), secret); err != nil {
		return err
	}
	now := time.Now()
	err := runShop(ctx, plot{start: now, end: now.Add(2 * time.Second), pause: 4 * ms, caughtUp: func() {}})
	err = errors.Join(err, collector.Stop())
	if err != nil && ctx.Err() == nil { // Ctrl-C is no failure.
		return err
	}
	fmt.Printf("It has committed them to Delta tables in %s.\n", lake)
	for _, question := range questions {
		answer, err := distro.Lakehouse(context.WithoutCancel(ctx), "query", lake, question.sql)
		if err != nil {
			return err
		}
		fmt.Printf("\n%s\n\n%s", question.title, answer)
	}
	fmt.Print(`
Go on with:

  bin/lakehouse query ./lake                             an SQL prompt
  bin/lakehouse trace ./lake TRACE_ID                    one of the traces above
  make demo-page                                         an incident, live, in the explorer
  bin/otelcol-lakehouse --config examples/minimal.yaml   a collector for your own data
  bin/lakehouse serve ./lake                             the lake in a browser, and for Grafana

For Grafana on this machine, copy deploy/grafana-datasources.yaml into its provisioning/datasources
folder, and restart it. Explore then has the lake's traces, metrics and logs.
`)
	return nil
}
