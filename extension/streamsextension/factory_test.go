package streamsextension

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/extension"
	"go.opentelemetry.io/collector/extension/extensionauth"
	"go.opentelemetry.io/collector/extension/extensionmiddleware"

	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/streams"
)

var (
	web = request.Stream{Project: "shop", Source: "web", Workspace: "w1"}
	app = request.Stream{Project: "shop", Source: "app"}
)

func start(t *testing.T) extension.Extension {
	factory := NewFactory()
	config := configOf(t,
		keys{"project": "shop", "source": "web", "workspace_id": "w1", "secret": secret, "secrets": []any{nextSecret}},
		keys{"project": "shop", "source": "app", "secrets": []any{appSecret}})
	settings := extension.Settings{
		ID: component.NewID(factory.Type()), TelemetrySettings: componenttest.NewNopTelemetrySettings(),
	}
	created, err := factory.Create(t.Context(), settings, config)
	require.NoError(t, err)
	require.NoError(t, created.Start(t.Context(), componenttest.NewNopHost()))
	t.Cleanup(func() { require.NoError(t, created.Shutdown(context.Background())) })
	return created
}

func TestItListsItsStreamsForTheStatusPage(t *testing.T) {
	require.Equal(t, []request.Stream{web, app}, start(t).(streams.Lister).Streams())
}

func TestAsAnAuthenticatorItFindsTheStreamByAnyOfItsSecrets(t *testing.T) {
	authenticator := start(t).(extensionauth.Server)
	for given, want := range map[string]request.Stream{
		secret: web, nextSecret: web, appSecret: app, strings.Repeat("x", 32): {}, "": {},
	} {
		ctx, err := authenticator.Authenticate(t.Context(), map[string][]string{"authorization": {"Bearer " + given}})
		require.Equal(t, want == request.Stream{}, err != nil, given)
		require.Equal(t, want, streams.Of(ctx), given)
	}
}

func TestAsAMiddlewareItPassesOnOnlyAStreamsOwnRequests(t *testing.T) {
	wrap, err := start(t).(extensionmiddleware.HTTPServer).GetHTTPHandler(t.Context())
	require.NoError(t, err)
	var received []request.Stream
	handler, err := wrap(t.Context(), http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		require.Equal(t, "/v1/logs", r.URL.Path)
		received = append(received, streams.Of(r.Context()))
	}))
	require.NoError(t, err)
	post := func(path string) int {
		answer := httptest.NewRecorder()
		handler.ServeHTTP(answer, httptest.NewRequest(http.MethodPost, path, nil))
		return answer.Code
	}
	require.Equal(t, http.StatusOK, post("/otlp/shop/web/"+secret+"/v1/logs"))
	require.Equal(t, http.StatusOK, post("/otlp/shop/app/"+appSecret+"/v1/logs"))
	require.Equal(t, http.StatusUnauthorized, post("/otlp/shop/web/"+appSecret+"/v1/logs"))
	require.Equal(t, http.StatusUnauthorized, post("/v1/logs"))
	require.Equal(t, []request.Stream{web, app}, received)
}
