package serve

import (
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/otel-lakehouse/lakehouse/internal/foundation/hosts"
)

// Guard says who may ask. With neither tokens nor users, anyone who can reach the address may.
type Guard struct {
	// Listen is the server's address, and Hosts are further names that it goes by.
	Listen string
	Hosts  []string
	Tokens []string
	// Users has a name, a colon and a password for each.
	Users []string
}

// shortestSecret is the least characters of a token or password. Nothing slows a guesser down.
const shortestSecret = 16

// Check refuses to leave the lake open to other machines, or to a lucky guess.
func (g Guard) Check() error {
	secrets := slices.Clone(g.Tokens)
	for _, user := range g.Users {
		_, password, _ := strings.Cut(user, ":")
		secrets = append(secrets, password)
	}
	if slices.ContainsFunc(secrets, func(s string) bool { return utf8.RuneCountInString(s) < shortestSecret }) {
		return fmt.Errorf("each token and password needs at least %d characters; `lakehouse secret` makes one",
			shortestSecret)
	}
	if !hosts.OnLoopback(g.Listen) && g.isOpen() {
		return errors.New("an address that other machines can reach needs --token-file or --basic-auth-file")
	}
	return nil
}

func (g Guard) isOpen() bool { return len(g.Tokens) == 0 && len(g.Users) == 0 }

func (g Guard) wrap(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", "default-src 'none'; frame-ancestors 'none'")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Cache-Control", "no-store")
		switch {
		case !hosts.Known(r.Host, g.Listen, g.Hosts):
			const unknown = "This server does not go by the name %q. Give it with --allowed-host if it should."
			http.Error(w, fmt.Sprintf(unknown, r.Host), http.StatusForbidden)
		case !g.admits(r):
			header.Set("WWW-Authenticate", g.challenge())
			http.Error(w, "The token or password is missing or wrong.", http.StatusUnauthorized)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

func (g Guard) challenge() string {
	if len(g.Users) > 0 {
		return `Basic realm="Lakehouse"`
	}
	return `Bearer realm="Lakehouse"`
}

func (g Guard) admits(r *http.Request) bool {
	if g.isOpen() {
		return true
	}
	if user, password, isBasic := r.BasicAuth(); isBasic {
		return isAmong(user+":"+password, g.Users)
	}
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	return strings.EqualFold(scheme, "Bearer") && isAmong(strings.TrimSpace(token), g.Tokens)
}

// isAmong compares digests, so that its time tells nothing of a secret's text or length.
func isAmong(given string, secrets []string) bool {
	digest, found := sha256.Sum256([]byte(given)), 0
	for _, secret := range secrets {
		want := sha256.Sum256([]byte(secret))
		found |= subtle.ConstantTimeCompare(digest[:], want[:])
	}
	return found == 1
}
