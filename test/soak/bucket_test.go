package soak

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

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
	b.proxied = loopback.Proxy(t, b.direct, func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
		time.Sleep(latency)
		if b.current() != noOutage {
			b.failures.Add(1)
		}
		for b.current() == hanging && r.Context().Err() == nil {
			time.Sleep(100 * time.Millisecond)
		}
		switch b.current() {
		case refusing:
			loopback.SlowDown(w)
		case losingAnswer:
			forward.ServeHTTP(httptest.NewRecorder(), r)
			loopback.SlowDown(w)
		default:
			forward.ServeHTTP(w, r)
		}
	})
	return b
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
