package loopback

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// Proxy returns another URL for an S3 bucket. Each request to it goes to handle, which may forward it to the bucket.
func Proxy(
	t testing.TB, bucket string, handle func(w http.ResponseWriter, r *http.Request, forward http.Handler),
) string {
	_, endpoint, _ := strings.Cut(bucket, "endpoint=")
	target, err := url.Parse(endpoint)
	require.NoError(t, err)
	forward := httputil.NewSingleHostReverseProxy(target)
	forward.Transport = &http.Transport{MaxIdleConnsPerHost: 256}
	forward.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { SlowDown(w) }
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		handle(w, r, forward)
	}))
	t.Cleanup(proxy.Close)
	return strings.Replace(bucket, endpoint, proxy.URL, 1)
}

// SlowDown answers as S3 does when it cannot serve a request now.
func SlowDown(w http.ResponseWriter) {
	http.Error(w, "<Error><Code>SlowDown</Code></Error>", http.StatusServiceUnavailable)
}
