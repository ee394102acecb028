// Package streams tells from a request's URL or secret which stream it belongs to.
package streams

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"

	"go.opentelemetry.io/otel/trace"
	"google.golang.org/grpc/codes"

	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
)

const (
	shortestSecret = 32
	secretLength   = 48
)

// NewSecret returns 48 random letters and digits.
func NewSecret() string { return (rand.Text() + rand.Text())[:secretLength] }

// Lister is an extension that knows streams.
type Lister interface {
	Streams() []request.Stream
	Refusals() Refusals
}

// Router is a Lister that has seen the collector's pipelines.
type Router interface {
	Lister
	// RoutesTo returns the ways from the receivers that use the extension to an exporter.
	RoutesTo(exporter string) (_ []Route, isKnown bool)
}

// Route is one way through the pipelines.
type Route struct {
	Signal string // as it arrives
	// Loss, if set, says which component on the way forgets a request's stream, and what to change.
	Loss error
}

// Refusals counts the requests that were turned away since the start.
type Refusals struct {
	Secret int64 // for a wrong secret or an unknown stream
	Path   int64
}

// Registry holds streams and the hashes of their secrets.
type Registry struct {
	streams []request.Stream
	keys    []key

	wrongSecrets, wrongPaths atomic.Int64
}

type key struct {
	hash   [sha256.Size]byte
	stream int
}

var (
	pathElement = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._~-]*$`)
	visible     = regexp.MustCompile(`^[!-~]*$`)
)

// Add registers a stream. Its errors never quote a secret.
func (r *Registry) Add(stream request.Stream, secrets []string) error {
	if !pathElement.MatchString(stream.Project) || !pathElement.MatchString(stream.Source) {
		return errors.New("project and source must be letters, digits and . _ ~ -, and begin with a letter or digit")
	}
	same := func(s request.Stream) bool { return s.String() == stream.String() }
	if slices.ContainsFunc(r.streams, same) {
		return errors.New("the stream is listed twice")
	}
	if len(secrets) == 0 {
		return errors.New("secret is empty; `lakehouse secret` makes one")
	}
	for _, secret := range secrets {
		if len(secret) < shortestSecret {
			return fmt.Errorf("a secret is shorter than %d characters; `lakehouse secret` makes one", shortestSecret)
		}
		if !visible.MatchString(secret) {
			return errors.New("a secret holds a space, a line break or a character beyond ASCII")
		}
		if owner, taken := r.find(secret); taken && owner != stream {
			return fmt.Errorf("it shares a secret with %s", owner)
		}
	}
	for _, secret := range secrets {
		r.keys = append(r.keys, key{sha256.Sum256([]byte(secret)), len(r.streams)})
	}
	r.streams = append(r.streams, stream)
	return nil
}

// Streams implements Lister.
func (r *Registry) Streams() []request.Stream { return slices.Clone(r.streams) }

// Refusals implements Lister.
func (r *Registry) Refusals() Refusals {
	return Refusals{Secret: r.wrongSecrets.Load(), Path: r.wrongPaths.Load()}
}

// find takes the same time whichever secret it is given.
func (r *Registry) find(secret string) (request.Stream, bool) {
	hash := sha256.Sum256([]byte(secret))
	found := -1
	for _, k := range r.keys {
		found = subtle.ConstantTimeSelect(subtle.ConstantTimeCompare(hash[:], k.hash[:]), k.stream, found)
	}
	if found < 0 {
		return request.Stream{}, false
	}
	return r.streams[found], true
}

func bearer(authorization string) string {
	for _, prefix := range []string{"Bearer ", "Bearer%20"} {
		if len(authorization) > len(prefix) && strings.EqualFold(authorization[:len(prefix)], prefix) {
			return strings.TrimSpace(authorization[len(prefix):])
		}
	}
	return ""
}

var errUnauthorized = errors.New("unknown stream or wrong secret")

// Authenticate finds the stream by the secret in the authorization header.
func (r *Registry) Authenticate(ctx context.Context, headers map[string][]string) (context.Context, error) {
	for name, values := range headers {
		if strings.EqualFold(name, "authorization") && len(values) > 0 {
			if stream, ok := r.find(bearer(values[0])); ok {
				return with(ctx, stream), nil
			}
		}
	}
	r.wrongSecrets.Add(1)
	return ctx, errUnauthorized
}

var (
	route   = regexp.MustCompile(`^(?:/otlp/([^/]+)/([^/]+)(?:/([^/]+))?)?/+(v1/(?:logs|metrics|traces))/?$`)
	doubled = regexp.MustCompile(`/v1/(?:logs|metrics|traces)/+v1/(logs|metrics|traces)/?$`)
)

// Wrap admits requests to /otlp/<project>/<source>[/<secret>]/v1/<signal>, and hands
// them on as requests to /v1/<signal>.
func (r *Registry) Wrap(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, in *http.Request) {
		// PathHider may have found no tracer provider to work in.
		span := trace.SpanFromContext(in.Context())
		span.SetAttributes(hiddenPath)
		if match := doubled.FindStringSubmatch(in.URL.Path); match != nil {
			advice := "The path has its signal twice. The SDK appends /v1/" + match[1] + " by itself, " +
				"so set OTEL_EXPORTER_OTLP_ENDPOINT to the stream's base URL, without /v1/" + match[1] + "."
			r.wrongPaths.Add(1)
			Refuse(w, in, http.StatusNotFound, codes.NotFound, advice)
			return
		}
		match := route.FindStringSubmatch(in.URL.Path)
		if match == nil {
			const advice = "Send to /otlp/<project>/<source>/v1/<logs, metrics or traces>."
			r.wrongPaths.Add(1)
			Refuse(w, in, http.StatusNotFound, codes.NotFound, advice)
			return
		}
		project, source, secret, path := match[1], match[2], match[3], "/"+match[4]
		if secret == "" {
			secret = bearer(in.Header.Get("Authorization"))
		}
		stream, ok := r.find(secret)
		if !ok || project != "" && (stream.Project != project || stream.Source != source) {
			r.wrongSecrets.Add(1)
			w.Header().Set("WWW-Authenticate", "Bearer")
			Refuse(w, in, http.StatusUnauthorized, codes.Unauthenticated, errUnauthorized.Error())
			return
		}
		span.SetAttributes(pathKey.String("/otlp/" + stream.String() + path))
		out := in.Clone(with(in.Context(), stream))
		out.URL.Path, out.URL.RawPath, out.RequestURI = path, "", path
		out.Header.Del("Authorization")
		next.ServeHTTP(w, out)
	})
}
