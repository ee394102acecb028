package serve

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/otel-lakehouse/lakehouse/internal/foundation/hosts"
	"github.com/otel-lakehouse/lakehouse/internal/read/serve/access"
)

// Guard says by which names the server may be asked.
type Guard struct {
	// Listen is the server's address, and Hosts are further names that it goes by.
	Listen string
	Hosts  []string
}

// CheckReaders refuses readers that are wrong, or that leave the lake open to other machines.
func (c Config) CheckReaders(readers access.Readers) error {
	if !hosts.OnLoopback(c.Guard.Listen) && len(readers) == 0 {
		return errors.New("an address that other machines can reach needs --access, --token-file or --basic-auth-file")
	}
	served := slices.Concat(c.Tables[:]...)
	slices.Sort(served)
	return readers.Check(slices.Compact(served))
}

// SetReaders admits these from now on, in place of the others. If they are refused, nothing changes.
func (s *Server) SetReaders(readers access.Readers) error {
	if err := s.config.CheckReaders(readers); err != nil {
		return err
	}
	s.readers.Store(&readers)
	return nil
}

// wrap sets the headers that every answer has, and refuses a name that may have been rebound to this server.
func (g Guard) wrap(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", "default-src 'none'; frame-ancestors 'none'")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Cache-Control", "no-store")
		if !hosts.Known(r.Host, g.Listen, g.Hosts) {
			const unknown = "This server does not go by the name %q. Give it with --allowed-host if it should."
			http.Error(w, fmt.Sprintf(unknown, r.Host), http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
}

type readerKey struct{}

// admit passes on the requests that have a reader's secret.
func (s *Server) admit(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		readers := *s.readers.Load()
		if reader := readers.Admit(r); reader != nil {
			next.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), readerKey{}, reader)))
			return
		}
		w.Header().Set("WWW-Authenticate", `Bearer realm="Lakehouse"`)
		if readers.TakePasswords() && r.Header.Get("X-Requested-With") == "" { // The explorer has a form of its own.
			w.Header().Set("WWW-Authenticate", `Basic realm="Lakehouse"`)
		}
		http.Error(w, "The token or password is missing or wrong.", http.StatusUnauthorized)
	})
}

// readerOf panics if a request has not been admitted.
func readerOf(r *http.Request) *access.Reader { return r.Context().Value(readerKey{}).(*access.Reader) }

// unlimitedOnly is for what tells of all readers' tables, queries or rules.
func unlimitedOnly(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if readerOf(r).IsLimited() {
			http.Error(w, "Only a reader with no tables, streams or resource may see this.", http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
}
