package preview

import (
	"fmt"
	"reflect"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/otel-lakehouse/lakehouse/internal/service/settings"
)

// YAML returns the exporter's tables setting, to paste into a config. It has to list every table,
// since the setting replaces the default ones.
func YAML(tables []settings.Table) (string, error) {
	var text strings.Builder
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	if err := encoder.Encode(map[string]any{"tables": setting{reflect.ValueOf(tables)}}); err != nil {
		return "", err
	}
	if err := encoder.Close(); err != nil {
		return "", err
	}
	// The collector would expand ${...} in a user's text, and reads $$ as one dollar sign.
	return strings.ReplaceAll(text.String(), "$", "$$"), nil
}

// setting writes a part of the settings under its keys, in the order of its fields, and leaves out what is not set.
type setting struct{ reflect.Value }

func (s setting) MarshalYAML() (any, error) {
	if duration, isDuration := s.Interface().(*time.Duration); isDuration {
		return duration.String(), nil
	}
	switch {
	case s.Kind() == reflect.Struct:
		return s.members()
	case s.Kind() == reflect.Slice && s.Type().Elem().Kind() == reflect.Struct:
		items := make([]setting, s.Len())
		for i := range items {
			items[i] = setting{s.Index(i)}
		}
		return items, nil
	}
	return s.Interface(), nil
}

func (s setting) members() (*yaml.Node, error) {
	members := &yaml.Node{Kind: yaml.MappingNode}
	for field, value := range s.Fields() {
		if value.IsZero() || value.Kind() == reflect.Slice && value.Len() == 0 {
			continue
		}
		key, member := &yaml.Node{Kind: yaml.ScalarNode, Value: field.Tag.Get("mapstructure")}, &yaml.Node{}
		if text, isText := value.Interface().(string); isText && strings.ContainsAny(text, "\r\n") {
			member.SetString(text)
			member.Style = yaml.DoubleQuotedStyle // A block of lines would not survive a change of indentation.
		} else if err := member.Encode(setting{value}); err != nil {
			return nil, fmt.Errorf("%s: %w", key.Value, err)
		}
		members.Content = append(members.Content, key, member)
	}
	return members, nil
}
