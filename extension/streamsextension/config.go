package streamsextension

import (
	"errors"
	"fmt"

	"go.opentelemetry.io/collector/config/configopaque"

	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/streams"
)

// Config holds the extension's settings.
type Config struct {
	// Streams lists the applications that may send.
	Streams []Stream `mapstructure:"streams"`
}

// Stream is one application's way in.
type Stream struct {
	// Project is the first part of its URL, and fills stream_group_name.
	Project string `mapstructure:"project"`
	// Source is the second part, and fills stream_name.
	Source string `mapstructure:"source"`
	// Secret has at least 32 characters.
	Secret configopaque.String `mapstructure:"secret"`
	// Secrets lists further ones that are accepted, for rotation.
	Secrets []configopaque.String `mapstructure:"secrets"`
	// WorkspaceID fills workspace_id.
	WorkspaceID string `mapstructure:"workspace_id"`
}

// Validate reports a wrong stream.
func (c *Config) Validate() error {
	_, err := c.registry()
	return err
}

func (c *Config) registry() (*streams.Registry, error) {
	if len(c.Streams) == 0 {
		return nil, errors.New("streams: list at least one, or every request would be refused")
	}
	registry := &streams.Registry{}
	for i, s := range c.Streams {
		var secrets []string
		if s.Secret != "" {
			secrets = append(secrets, string(s.Secret))
		}
		for _, secret := range s.Secrets {
			secrets = append(secrets, string(secret))
		}
		stream := request.Stream{Project: s.Project, Source: s.Source, Workspace: s.WorkspaceID}
		if err := registry.Add(stream, secrets); err != nil {
			return nil, fmt.Errorf("streams[%d] (%s/%s): %w", i, s.Project, s.Source, err)
		}
	}
	return registry, nil
}
