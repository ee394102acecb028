package status

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.yaml.in/yaml/v3"

	"github.com/otel-lakehouse/lakehouse/internal/service/settings"
)

func TestANewStreamIsOnlyDescribed(t *testing.T) {
	c := start(t)
	made := callJSON[object](c, "POST /api/new-stream", `{"project":"15","source":" null "}`)
	require.Len(t, made["secret"], 48)
	require.Subset(t, made, object{"variable": "SECRET_15_NULL", "base_url": "https://otlp.example/otlp/15/null"})
	require.Contains(t, made["yaml"], `- {project: "15", source: "null", secret: "${env:SECRET_15_NULL}"}`)
	require.Len(t, callJSON[[]object](c, "GET /api/streams", ""), 1)

	c.call(http.StatusConflict, "POST /api/new-stream", `{"project":"shop","source":"web"}`)
	c.call(http.StatusBadRequest, "POST /api/new-stream", `{"project":"a\"}","source":"${env:HOME}"}`)
}

func TestNoTwoStreamsGetOneVariable(t *testing.T) {
	c := start(t)
	taken := []any{"SECRET_SHOP_WEB"}
	for _, name := range []string{"shop-eu/web", "shop/eu-web", "shop/eu.web", "shop/eu_web", "Shop/web", "shop/Web"} {
		project, source, _ := strings.Cut(name, "/")
		asked := fmt.Sprintf(`{"project":%q,"source":%q}`, project, source)
		variable := callJSON[object](c, "POST /api/new-stream", asked)["variable"]
		require.Regexp(t, `^SECRET_SHOP_[A-Z0-9_]+$`, variable)
		require.NotContains(t, taken, variable)
		taken = append(taken, variable)
	}
}

type hostWithoutStreams struct{}

func (hostWithoutStreams) GetExtensions() map[component.ID]component.Component {
	return map[component.ID]component.Component{
		component.MustNewID("health_check"): nil, component.MustNewIDWithName("basicauth", "page"): nil,
	}
}

func TestTheFirstStreamKeepsTheOtherExtensionsAndOpensNoPortForGRPC(t *testing.T) {
	s, answered := &Server{config: &settings.Status{}}, httptest.NewRecorder()
	s.findStreams(hostWithoutStreams{})
	s.newStream(answered, httptest.NewRequest(http.MethodPost, "/", strings.NewReader(`{"project":"a","source":"b"}`)))
	var made, config object
	require.NoError(t, yaml.Unmarshal(answered.Body.Bytes(), &made))
	require.NoError(t, yaml.Unmarshal([]byte(made["yaml"].(string)), &config))
	enabled := []any{"basicauth/page", "health_check", "lakehouse_streams"}
	require.Equal(t, object{"extensions": enabled}, config["service"])
	onlyHTTP := object{"http": object{"middlewares": []any{object{"id": "lakehouse_streams"}}}}
	require.Equal(t, object{"otlp": object{"protocols": onlyHTTP}}, config["receivers"])
	require.Contains(t, made["yaml"], "# before any that it has", "a wrong secret must take no room at the gate")
	require.Equal(t, "auth: {authenticator: lakehouse_streams}", made["grpc_yaml"])
}
