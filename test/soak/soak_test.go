package soak

import (
	"context"
	"flag"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/test/distro"
	"github.com/otel-lakehouse/lakehouse/test/loopback"
)

var (
	length = flag.Duration("soak", 0, "how long the soak runs")
	seed   = flag.Uint64("seed", 1, "the seed of the kills and outages")
	keep   = flag.String("logs", "", "a folder in which to keep the collectors' configs and logs")
)

type settings = distro.Settings

// The folders of the bucket.
const (
	deltaLake, archive, replica = "delta", "archive", "replica"
	hiveLake                    = "hive"
	disklessLake                = "diskless" // It is a Delta lake with ack: commit.
)

// soak is everything that runs.
type soak struct {
	t          *testing.T
	bucket     *bucket
	broker     string
	collectors []*distro.Collector
	deltaDoors []string // the URL of each collector's OTLP receiver that feeds only the Delta lakes
	page       string   // the address of the first collector's status page
	server     *distro.Server

	began    time.Time
	sent     sent
	troubles troubles
	alerts   alerts
	needles  needles
	isErased atomic.Bool
}

func TestSoak(t *testing.T) {
	if *length == 0 {
		t.Skip("run it with make soak")
	}
	s := &soak{t: t, bucket: newBucket(t), broker: loopback.Kafka(t), page: distro.FreeAddress()}
	producer := s.newProducer()
	for _, name := range []string{"first", "second", "third"} {
		s.startCollector(name)
	}
	s.began = time.Now()
	s.startServer()

	ctx, cancel := context.WithTimeout(t.Context(), *length)
	defer cancel()
	var running sync.WaitGroup
	for number := range s.collectors {
		running.Go(func() { s.sendOTLP(ctx, number) })
		running.Go(func() { s.roam(ctx, number) })
	}
	running.Go(func() { s.produce(ctx, producer) })
	running.Go(func() { s.makeTrouble(ctx) })
	running.Go(func() { s.askQueries(ctx) })
	running.Go(func() { s.search(ctx) })
	running.Go(func() { s.beat(ctx) })
	running.Go(func() { s.raiseAlarms(ctx) })
	running.Go(func() { s.archiveAndErase(ctx) })
	running.Go(func() { s.checkLevels(ctx) })
	running.Wait()

	s.waitForKafka(producer)
	for _, c := range s.collectors {
		require.NoError(t, c.Stop())
		require.NotContains(t, c.Log(), "Stopping with records that are not committed")
	}
	require.NoError(t, s.server.Stop())
	require.NoError(t, s.archiveToday())
	s.checkTables()
	s.checkMirrors()
	s.checkAlerts()
}

func (s *soak) startCollector(name string) {
	t := s.t
	dir := t.TempDir()
	if *keep != "" {
		dir = filepath.Join(*keep, name)
	}
	errorsTable := settings{
		"name": "errors", "signals": []string{"logs"}, "where": "log.severity_number >= 17",
		"columns": []any{settings{
			"name": "body", "type": "template", "template": settings{"content": "std.asciiLower(Body('body'))"},
		}, settings{"name": "attributes", "type": "path", "path": "attributes"}},
	}
	c := distro.New(dir, "lakehouse", settings{
		"url": s.bucket.url(deltaLake), "journal": settings{"directory": t.TempDir()},
		"commit": settings{"interval": "5s"}, "retention": "7d",
		"promote": []any{settings{"attribute": "user.id"}},
		"tables":  []settings{{"name": "logs"}, {"name": "metrics"}, {"name": "traces"}, errorsTable},
		"upkeep":  settings{"interval": "30s", "vacuum_after": "1h"},
		"iceberg": settings{"interval": "30s"},
		"archive": settings{"url": s.bucket.url(archive), "replicas": []string{s.bucket.url(replica)}},
		"observe": settings{"tables": []string{"self"}, "interval": "2m", "snapshot_versions": 1},
	})
	c.Set(settings{
		"url": s.bucket.url(hiveLake), "format": "hive", "journal": settings{"directory": t.TempDir()},
	}, "exporters", "lakehouse/hive")
	for _, signal := range []string{"logs", "metrics", "traces"} {
		c.Set([]string{"lakehouse", "lakehouse/hive"}, "service", "pipelines", signal, "exporters")
	}

	c.Set(s.example("receivers", "kafka"), "receivers", "kafka")
	c.Set([]string{"otlp", "kafka"}, "service", "pipelines", "logs", "receivers")
	s.addDisklessLake(c)
	if len(s.collectors) == 0 {
		c.Set(s.page, "exporters", "lakehouse", "status", "endpoint")
	}
	t.Cleanup(c.Kill)
	require.NoError(t, c.Start())
	s.collectors = append(s.collectors, c)
}

// addDisklessLake adds the example's exporter with a consumer group of its own, and a receiver for both Delta lakes.
func (s *soak) addDisklessLake(c *distro.Collector) {
	const exporter = "lakehouse/diskless"
	c.Set(s.example("exporters", "lakehouse"), "exporters", exporter)
	c.Set(s.bucket.url(disklessLake), "exporters", exporter, "url")
	c.Set("30s", "exporters", exporter, "upkeep", "interval")
	c.Set(s.example("receivers", "kafka"), "receivers", "kafka/diskless")
	c.Set(disklessGroup, "receivers", "kafka/diskless", "group_id")
	c.Set(settings{"receivers": []string{"kafka/diskless"}, "exporters": []string{exporter}},
		"service", "pipelines", "logs/diskless")

	door := distro.FreeAddress()
	s.deltaDoors = append(s.deltaDoors, "http://"+door)
	c.Set(door, "receivers", "otlp/delta", "protocols", "http", "endpoint")
	c.Set(settings{"receivers": []string{"otlp/delta"}, "exporters": []string{"lakehouse", exporter}},
		"service", "pipelines", "logs/delta")
}

func (s *soak) example(path ...string) settings {
	return loopback.KafkaExample(s.t, []string{s.broker}, path...)
}

// pause sleeps, and reports whether the soak goes on.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

// eventTime is a clock that passes the last midnight halfway through the soak.
func (s *soak) eventTime() time.Time {
	midnight := s.began.UTC().Truncate(24 * time.Hour)
	return midnight.Add(time.Since(s.began) - *length/2)
}
