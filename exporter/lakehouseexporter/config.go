package lakehouseexporter

import (
	"errors"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/config/configoptional"
	"go.opentelemetry.io/collector/config/configretry"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/exporter/exporterhelper"
	"go.uber.org/zap"

	"github.com/otel-lakehouse/lakehouse/internal/service"
	"github.com/otel-lakehouse/lakehouse/internal/service/settings"
)

// Config holds the exporter's settings. docs/reference/settings.md describes them.
type Config struct {
	settings.Lake `mapstructure:",squash"`

	// Timeout bounds the wait for a commit under ack: commit.
	Timeout exporterhelper.TimeoutConfig `mapstructure:",squash"`
	// Retry is off by default: a refused request is better held by its sender than in memory.
	Retry configretry.BackOffConfig `mapstructure:"retry_on_failure"`
	// Queue is off by default, since it answers before the journal does.
	Queue configoptional.Optional[exporterhelper.QueueBatchConfig] `mapstructure:"sending_queue"`
}

func defaultConfig() component.Config {
	retry := configretry.NewDefaultBackOffConfig()
	retry.Enabled = false
	queue := exporterhelper.NewDefaultQueueConfig()
	// Batching stays off when the queue is turned on: a resend cannot be recognised inside a batch.
	queue.Batch = configoptional.Default(*queue.Batch.GetOrInsertDefault())
	return &Config{
		Lake:    settings.Default(),
		Timeout: exporterhelper.TimeoutConfig{Timeout: 30 * time.Second},
		Retry:   retry,
		Queue:   configoptional.Default(queue),
	}
}

// Unmarshal lets every duration have days and weeks.
func (c *Config) Unmarshal(conf *confmap.Conf) error {
	if err := settings.RespellDurations[Config](conf); err != nil {
		return err
	}
	type plain Config
	return conf.Unmarshal((*plain)(c))
}

// Validate reports every wrong setting by its key.
func (c *Config) Validate() error {
	err := service.Check(&c.Lake)
	if c.MayDrop() && c.Queue.HasValue() {
		err = errors.Join(err, errors.New("sending_queue: remove it, since a full queue fails or holds up "+
			"the pipeline, and when_unavailable: drop answers at once without one"))
	}
	return err
}

// sendersPatience is the shortest time for which senders usually wait for an answer.
const sendersPatience = 5 * time.Second

// warnOfSlowAnswers tells of settings under which requests time out while they wait for their commit.
func (c *Config) warnOfSlowAnswers(logger *zap.Logger) {
	interval, timeout := c.CommitInterval(), c.Timeout.Timeout
	if c.AwaitsCommit() && !c.MayDrop() && (interval >= sendersPatience || timeout > 0 && interval >= timeout) {
		logger.Warn("With ack: commit, an answer may take as long as commit.interval. "+
			"A request that outlasts timeout, or its sender's own of usually 5 to 10 s, "+
			"is sent again, and may be stored twice; shorten commit.interval",
			zap.Duration("interval", interval), zap.Duration("timeout", timeout))
	}
}
