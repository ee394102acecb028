package lakehouseexporter

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/confmap"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"
)

type keys = map[string]any

// configOf reads settings over the defaults, as the collector does.
func configOf(t *testing.T, settings keys) *Config {
	config := NewFactory().CreateDefaultConfig().(*Config)
	require.NoError(t, confmap.NewFromStringMap(settings).Unmarshal(config))
	return config
}

func TestByDefaultNothingAnswersBeforeTheJournal(t *testing.T) {
	config := configOf(t, keys{"url": t.TempDir()})
	require.NoError(t, config.Validate())
	require.False(t, config.Queue.HasValue())
	require.False(t, config.Retry.Enabled)
	require.Equal(t, 30*time.Second, config.Timeout.Timeout)
}

func TestAQueueDoesNotBatchUnlessAsked(t *testing.T) {
	queue := configOf(t, keys{"sending_queue": keys{"queue_size": 10}}).Queue
	require.True(t, queue.HasValue())
	require.False(t, queue.Get().Batch.HasValue())
}

func TestEveryWrongSettingIsReportedByItsKey(t *testing.T) {
	err := configOf(t, keys{
		"format": "csv", "ack": "never", "commit": keys{"records": 0}, "upkeep": keys{"vacuum_after": "1m"},
	}).Validate()
	for _, key := range []string{"url", "format", "ack", "commit.records", "upkeep.vacuum_after"} {
		require.ErrorContains(t, err, key+": ")
	}
}

func TestEveryDurationTakesDaysAndNoOtherTextChanges(t *testing.T) {
	config := configOf(t, keys{
		"url": "7d", "retention": "30d", "commit": keys{"interval": "1d"}, "iceberg": keys{"interval": "1w"},
		"tables": []any{keys{"name": "2d", "retention": "2d"}}, "retry_on_failure": keys{"max_elapsed_time": "3d"},
		"timeout": "4d", "status": keys{"read_timeout": "5d"},
	})
	const day = 24 * time.Hour
	require.Equal(t, []time.Duration{30 * day, day, 7 * day, 2 * day, 3 * day, 4 * day, 5 * day}, []time.Duration{
		config.Retention, config.CommitInterval(), config.Iceberg.Get().Interval, *config.Tables[0].Retention,
		config.Retry.MaxElapsedTime, config.Timeout.Timeout, config.Status.Get().Server.ReadTimeout,
	})
	require.Equal(t, []string{"7d", "2d"}, []string{config.URL, config.Tables[0].Name})

	wrong := confmap.NewFromStringMap(keys{"upkeep": keys{"vacuum_after": "a week"}})
	require.ErrorContains(t, wrong.Unmarshal(defaultConfig()), `upkeep.vacuum_after: "a week" is no duration`)
}

func TestASlipInASettingIsRefusedByItsKey(t *testing.T) {
	inTable := func(retention any) keys { return keys{"tables": []any{keys{"name": "logs", "retention": retention}}} }
	for want, settings := range map[string]keys{
		`retention: "2592000000" is no duration`:      {"retention": 2_592_000_000},
		`retention: "1.5" is no duration`:             inTable(1.5),
		`deduplicate: "600" is no duration`:           {"deduplicate": 600},
		`timeout: "30" is no duration`:                {"timeout": uint64(30)},
		`upkeep.interval: "300" is no duration`:       {"upkeep": keys{"interval": 300}},
		`status.read_timeout: "5" is no duration`:     {"status": keys{"read_timeout": 5}},
		`batch.flush_timeout: "200" is no duration`:   {"sending_queue": keys{"batch": keys{"flush_timeout": 200}}},
		"retention: is 6m0s, and must be at least 1h": {"retention": "6m"},
		"(logs): retention: is 12m0s":                 inTable("12m"),
		"retention: is empty":                         inTable(nil),
		"streams: is empty":                           {"tables": []any{keys{"name": "logs", "streams": nil}}},
		"where: is empty":                             {"tables": []any{keys{"name": "logs", "where": nil}}},
		"target_file_size: is only 256 bytes":         {"upkeep": keys{"target_file_size": 256}},
		"journal.max_size: is only 10 bytes":          {"journal": keys{"max_size": 10}},
		`when_unavailable: unknown value "block"`:     {"when_unavailable": "block"},
		"sending_queue: remove it":                    {"when_unavailable": "drop", "sending_queue": keys{}},
		`archive.url: begins with "s3:/"`:             {"archive": keys{"url": "s3:/cold"}},
		`archive.replicas[0]: begins with "gs//"`:     {"archive": keys{"replicas": []any{"gs//copy"}}},
	} {
		config := defaultConfig().(*Config)
		config.URL = t.TempDir()
		err := confmap.NewFromStringMap(settings).Unmarshal(config)
		if err == nil {
			err = config.Validate()
		}
		require.ErrorContains(t, err, want)
	}
	require.Zero(t, configOf(t, keys{"retention": 0}).Retention)
	require.Equal(t, time.Hour, configOf(t, keys{"retention": time.Hour}).Retention)
}

func TestAMisspelledKeyIsRefused(t *testing.T) {
	misspelled := confmap.NewFromStringMap(keys{"commit": keys{"intervall": "1s"}})
	require.ErrorContains(t, misspelled.Unmarshal(NewFactory().CreateDefaultConfig()), "intervall")
}

func TestAnIntervalThatRequestsCannotWaitForIsWarnedOf(t *testing.T) {
	for _, c := range []struct {
		ack               string
		interval, timeout time.Duration
		warnings          int
	}{
		{"commit", time.Second, 30 * time.Second, 0},
		{"commit", time.Second, 0, 0},
		{"commit", 2 * time.Second, time.Second, 1},
		{"commit", 10 * time.Second, time.Minute, 1},
		{"journal", time.Hour, time.Second, 0},
	} {
		config := defaultConfig().(*Config)
		config.Ack, config.Commit.Interval, config.Timeout.Timeout = c.ack, &c.interval, c.timeout
		core, logged := observer.New(zap.WarnLevel)
		config.warnOfSlowAnswers(zap.New(core))
		require.Equal(t, c.warnings, logged.Len(), c)
	}
}
