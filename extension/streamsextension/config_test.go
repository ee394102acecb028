package streamsextension

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/confmap"
)

type keys = map[string]any

const (
	secret     = "0123456789abcdef0123456789abcdef-web"
	nextSecret = "0123456789abcdef0123456789abcdef-next"
	appSecret  = "0123456789abcdef0123456789abcdef-app"
)

func configOf(t *testing.T, streams ...any) *Config {
	config := NewFactory().CreateDefaultConfig().(*Config)
	require.NoError(t, confmap.NewFromStringMap(keys{"streams": streams}).Unmarshal(config))
	return config
}

func TestAWrongStreamIsNamedWithoutItsSecret(t *testing.T) {
	require.ErrorContains(t, configOf(t).Validate(), "list at least one")
	first := keys{"project": "shop", "source": "web", "secret": secret}
	require.NoError(t, configOf(t, first).Validate())
	for want, second := range map[string]keys{
		"(shop/web): the stream is listed twice":       {"project": "shop", "source": "web", "secret": appSecret},
		"(shop/app): secret is empty":                  {"project": "shop", "source": "app"},
		"(shop/app): a secret is shorter":              {"project": "shop", "source": "app", "secret": secret[:31]},
		"(shop/app): it shares a secret with shop/web": {"project": "shop", "source": "app", "secrets": []any{secret}},
		"(shop/): project and source must be":          {"project": "shop", "secret": appSecret},
	} {
		err := configOf(t, first, second).Validate()
		require.ErrorContains(t, err, "streams[1] "+want)
		require.NotContains(t, err.Error(), secret[:16])
	}
}

func TestAPrintedConfigHidesItsSecrets(t *testing.T) {
	printed := fmt.Sprintf("%+v", configOf(t, keys{"project": "shop", "secret": secret, "secrets": []any{nextSecret}}))
	require.Contains(t, printed, "shop")
	require.NotContains(t, printed, secret[:16])
}
