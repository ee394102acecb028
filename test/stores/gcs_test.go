package stores

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/test/loopback"
)

func TestADenialByGCSIsNotAMissingObject(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, `{"error": {"code": 403, "message": "Permission denied"}}`, http.StatusForbidden)
	}))
	defer server.Close()
	s := open(t, loopback.GCSAt(t, server.Listener.Addr().String()))

	_, readErr := store.Get(t.Context(), s, "entry")
	_, statErr := s.Stat(t.Context(), "entry")
	for _, err := range []error{readErr, statErr, s.Delete(t.Context(), "entry")} {
		require.ErrorContains(t, err, "Permission denied")
		require.NotErrorIs(t, err, store.ErrNotFound)
	}
}
