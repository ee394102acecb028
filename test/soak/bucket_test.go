package soak

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/test/loopback"
)

const latency = 50 * time.Millisecond

// An outage is one way in which the bucket fails.
type outage int32

const (
	noOutage     outage = iota
	refusing            // It answers 503.
	hanging             // It does not answer.
	losingAnswer        // It does what was asked, and then answers 503.
)

// bucket is SeaweedFS behind a proxy that adds latency and outages.
type bucket struct {
	direct, proxied string // URLs of the prefix "otel"
	outage          atomic.Int32
	failures        atomic.Int64 // of requests, through outages
}

func newBucket(t *testing.T) *bucket {
	b := &bucket{direct: loopback.SeaweedFS(t)}
	_, endpoint, _ := strings.Cut(b.direct, "endpoint=")
	target, err := url.Parse(endpoint)
	require.NoError(t, err)
	forward := httputil.NewSingleHostReverseProxy(target)
	forward.Transport = &http.Transport{MaxIdleConnsPerHost: 256}
	forward.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { refuse(w) }
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		time.Sleep(latency)
		if b.current() != noOutage {
			b.failures.Add(1)
		}
		for b.current() == hanging && r.Context().Err() == nil {
			time.Sleep(100 * time.Millisecond)
		}
		switch b.current() {
		case refusing:
			refuse(w)
		case losingAnswer:
			forward.ServeHTTP(httptest.NewRecorder(), r)
			refuse(w)
		default:
			forward.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(proxy.Close)
	b.proxied = strings.Replace(b.direct, endpoint, proxy.URL, 1)
	return b
}

func refuse(w http.ResponseWriter) {
	http.Error(w, "<Error><Code>SlowDown</Code></Error>", http.StatusServiceUnavailable)
}

func (b *bucket) current() outage { return outage(b.outage.Load()) }

func (b *bucket) set(o outage) { b.outage.Store(int32(o)) }

// url returns the URL of a folder, as the programs under test reach it.
func (b *bucket) url(folder string) string {
	return strings.Replace(b.proxied, "/otel?", "/"+folder+"?", 1)
}

// directURL returns the URL of a folder past the proxy, for the final checks.
func (b *bucket) directURL(folder string) string {
	return strings.Replace(b.direct, "/otel?", "/"+folder+"?", 1)
}
