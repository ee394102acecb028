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
