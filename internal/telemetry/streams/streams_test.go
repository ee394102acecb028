package streams_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/streams"
)

var (
	shop = request.Stream{Project: "shop", Source: "web", Workspace: "7"}
	blog = request.Stream{Project: "blog", Source: "web"}

	shopSecret, blogSecret = streams.NewSecret(), streams.NewSecret()
)

func registry(t *testing.T) *streams.Registry {
	r := &streams.Registry{}
	require.NoError(t, r.Add(shop, []string{streams.NewSecret(), shopSecret}))
	require.NoError(t, r.Add(blog, []string{blogSecret}))
	return r
}

func TestARequestIsAdmittedOnlyWithItsStreamsSecret(t *testing.T) {
	r := registry(t)
	handler := r.Wrap(http.HandlerFunc(func(w http.ResponseWriter, in *http.Request) {
		require.Empty(t, in.Header.Get("Authorization"))
		require.Equal(t, shop, streams.Of(in.Context()))
		_, _ = fmt.Fprint(w, "passed to ", in.RequestURI)
	}))
	for _, c := range []struct {
		path, authorization string
		status              int
		answer              string
	}{
		{"/otlp/shop/web/" + shopSecret + "/v1/logs", "", 200, "passed to /v1/logs"},
		{"/otlp/shop/web/v1/traces", "Bearer " + shopSecret, 200, "passed to /v1/traces"},
		{"/v1/metrics", "bearer%20" + shopSecret, 200, "passed to /v1/metrics"},
		{"/otlp/shop/web/v1/logs", "", 401, "wrong secret"},
		{"/otlp/shop/web/" + blogSecret + "/v1/logs", "", 401, "wrong secret"},
		{"/otlp/shop/web/v1/logs/v1/logs", "Bearer " + shopSecret, 404, "its signal twice"},
		{"/otlp/shop/web/v1/profiles", "Bearer " + shopSecret, 404, "Send to /otlp/"},
	} {
		in := httptest.NewRequest(http.MethodPost, c.path, nil)
		in.Header.Set("Authorization", c.authorization)
		out := httptest.NewRecorder()
		handler.ServeHTTP(out, in)
		require.Equal(t, c.status, out.Code, c.path)
		require.Contains(t, out.Body.String(), c.answer)
	}
	require.Equal(t, streams.Refusals{Secret: 2, Path: 2}, r.Refusals())
}

func TestAuthenticateFindsTheStreamByItsSecretAlone(t *testing.T) {
	r := registry(t)
	ctx, err := r.Authenticate(t.Context(), map[string][]string{"authorization": {"Bearer " + blogSecret}})
	require.NoError(t, err)
	require.Equal(t, blog, streams.Of(ctx))

	ctx, err = r.Authenticate(t.Context(), map[string][]string{"authorization": {"Bearer " + streams.NewSecret()}})
	require.Error(t, err)
	require.Zero(t, streams.Of(ctx))
	require.Equal(t, streams.Refusals{Secret: 1}, r.Refusals())
}

func TestAFaultyStreamIsRefusedWithoutQuotingItsSecret(t *testing.T) {
	r := registry(t)
	other := request.Stream{Project: "other", Source: "web"}
	for _, c := range []struct {
		stream       request.Stream
		secret, want string
	}{
		{request.Stream{Project: "a/b", Source: "web"}, streams.NewSecret(), "letters, digits"},
		{shop, streams.NewSecret(), "listed twice"},
		{other, "hunter2", "shorter than 32"},
		{other, strings.Repeat("a b", 20), "holds a space"},
		{other, blogSecret, "shares a secret with blog/web"},
	} {
		err := r.Add(c.stream, []string{c.secret})
		require.ErrorContains(t, err, c.want)
		require.NotContains(t, err.Error(), c.secret)
	}
	require.Equal(t, []request.Stream{shop, blog}, r.Streams())
}
