package soak

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/test/distro"
)

// startServer starts `lakehouse serve` once the lake has a table.
func (s *soak) startServer() {
	s.deliver(0, s.logs("otlp-first", "user-0"))
	s.sent.otlpRequests.Add(1)
	require.EventuallyWithT(s.t, func(c *assert.CollectT) {
		_, err := distro.Answer(s.t.Context(), distro.Program("lakehouse"), s.bucket.url(deltaLake), "from logs")
		require.NoError(c, err)
	}, time.Minute, time.Second)
	server, err := distro.Serve(s.bucket.url(deltaLake), append(s.alertFlags(), "--cache-dir", s.t.TempDir())...)
	require.NoError(s.t, err)
	s.t.Cleanup(func() { _ = server.Command.Process.Kill() })
	s.server = server
}

// askQueries asks what a dashboard of the last five minutes would. Only an outage or a purge excuses a failure.
func (s *soak) askQueries(ctx context.Context) {
	pause(ctx, 20*time.Second) // until each table has rows
	answered, excused := 0, 0
	for n := 0; pause(ctx, time.Second); n++ {
		end := s.eventTime()
		start := end.Add(-5 * time.Minute)
		questions := []struct {
			path, want string
			parameters []any
		}{
			{"/loki/api/v1/query_range", "kafka-", []any{
				"query", `{service_name="shop"} |= "kafka"`, "start", start.UnixNano(), "end", end.UnixNano(),
			}},
			{"/jaeger/api/traces", "checkout", []any{
				"service", "checkout", "limit", 5, "start", start.UnixMicro(), "end", end.UnixMicro(),
			}},
			{"/prometheus/api/v1/query_range", "checkout", []any{
				"query", `count by (job) ({job="checkout"})`, "step", 15, "start", start.Unix(), "end", end.Unix(),
			}},
		}
		question, asked := questions[n%len(questions)], time.Now()
		body, err := s.server.Get(question.path, question.parameters...)
		if err != nil && s.troubles.excusedSince(asked) {
			excused++
		} else if assert.NoError(s.t, err) {
			assert.Contains(s.t, string(body), question.want, question.path)
			answered++
		}
	}
	s.t.Logf("serve answered %d queries; %d more failed during an outage or the purge", answered, excused)
	assert.Positive(s.t, answered)
}

// archiveAndErase archives the unfinished day at each sixth of the soak, and erases a user after the second time.
func (s *soak) archiveAndErase(ctx context.Context) {
	for sixth := 1; sixth < 6 && pause(ctx, time.Until(s.began.Add(*length/6*time.Duration(sixth)))); sixth++ {
		assert.NoError(s.t, s.archiveToday())
		if sixth == 2 {
			assert.NoError(s.t, s.erase())
			s.isErased.Store(true)
		}
	}
}

func (s *soak) archiveToday() error {
	lake, cold := s.bucket.url(deltaLake), s.bucket.url(archive)
	return errors.Join(
		s.command("archive", lake, "--to", cold, "--date", time.Now().UTC().Format(time.DateOnly)),
		s.command("archive", lake, "--to", cold), // in case the day has changed
		s.command("replicate", cold, s.bucket.url(replica)),
	)
}

func (s *soak) erase() error {
	erase := func(lake, exporter string, flags ...string) error {
		return s.command(append([]string{
			"delete", s.bucket.url(lake), "--attr", "user.id=" + erasedUser, "--yes", "--cache-dir", s.t.TempDir(),
			"--config", s.collectors[0].ConfigFile(), "--exporter", exporter,
		}, flags...)...)
	}
	if err := errors.Join(erase(deltaLake, "lakehouse"), erase(hiveLake, "lakehouse/hive")); err != nil {
		return err
	}
	defer s.troubles.excuse()()
	err := erase(deltaLake, "lakehouse", "--purge")
	// A killed collector leaves files that no commit names. The purge must keep those for an hour, and says so.
	if err != nil && strings.Contains(err.Error(), "uncommitted files hold such rows") {
		s.t.Log(err)
		return nil
	}
	return err
}

// command runs the command line, and again for as long as an outage explains its failure.
func (s *soak) command(arguments ...string) error {
	for {
		began, outages := time.Now(), s.bucket.failures.Load()
		_, err := distro.Lakehouse(s.t.Context(), arguments...)
		if err == nil || s.bucket.failures.Load() == outages {
			s.t.Logf("%s took %s", arguments[0], time.Since(began).Round(time.Second))
			return err
		}
		time.Sleep(5 * time.Second)
	}
}
