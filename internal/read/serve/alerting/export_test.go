package alerting

import (
	"net/http"
	"testing"
)

// PostTo takes the place of the network, on which a goroutine cannot wait in simulated time.
func PostTo(t *testing.T, receive func(*http.Request) (*http.Response, error)) {
	usual := post
	post = func(_ *http.Client, r *http.Request) (*http.Response, error) { return receive(r) }
	t.Cleanup(func() { post = usual })
}
