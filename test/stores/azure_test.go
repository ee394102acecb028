package stores

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/internal/storage/store"
	"github.com/otel-lakehouse/lakehouse/test/loopback"
)

// hierarchicalAccount answers as an account that holds the folders logs and logs/_delta_log, and two empty objects.
// Azurite has no hierarchical namespace.
func hierarchicalAccount(w http.ResponseWriter, r *http.Request) {
	const date = "Thu, 01 Jan 2026 00:00:00 GMT"
	if !strings.HasPrefix(r.URL.Path, "/account/lake") {
		http.NotFound(w, r)
		return
	}
	if r.Method == http.MethodHead {
		w.Header().Set("Last-Modified", date)
		w.Header().Set("x-ms-creation-time", date)
		if strings.HasSuffix(r.URL.Path, "/logs") {
			w.Header().Set("x-ms-meta-hdi_isfolder", "true")
		}
		return
	}
	emptyBlob := func(name string, isFolder bool) {
		fmt.Fprintf(w, "<Blob><Name>otel/%s</Name><Properties><Last-Modified>%s</Last-Modified>", name, date)
		fmt.Fprint(w, "<Content-Length>0</Content-Length></Properties>")
		if isFolder && r.URL.Query().Get("include") == "metadata" {
			fmt.Fprint(w, "<Metadata><hdi_isfolder>true</hdi_isfolder></Metadata>")
		}
		fmt.Fprint(w, "</Blob>")
	}
	fmt.Fprint(w, "<EnumerationResults><Blobs>")
	emptyBlob("logs", true)
	if r.URL.Query().Get("delimiter") == "" {
		emptyBlob("logs/_delta_log", true)
		emptyBlob("logs/empty", false)
	} else {
		fmt.Fprint(w, "<BlobPrefix><Name>otel/logs/</Name></BlobPrefix>")
	}
	emptyBlob("logs-empty", false)
	fmt.Fprint(w, "</Blobs></EnumerationResults>")
}

func TestAzureFoldersAreNotObjects(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(hierarchicalAccount))
	defer server.Close()
	azblob := loopback.AzureAt(t, server.Listener.Addr().String())
	abfss := strings.Replace(azblob, "azblob://lake", "abfss://lake@account.dfs.core.windows.net", 1)
	for _, url := range []string{azblob, abfss} {
		s := open(t, url)
		require.Equal(t, []string{"logs-empty", "logs/empty"}, keys(t, s, "", true))
		require.Equal(t, []string{"logs-empty", "logs/"}, keys(t, s, "", false))
		require.Equal(t, []string{"logs-empty", "logs/empty"}, keysIn(t, s, store.Range{Prefix: "l"}))
		_, err := s.ListRange(t.Context(), store.Range{Prefix: "l", After: "o"})
		require.ErrorIs(t, err, store.ErrNoRange)
		_, err = s.Stat(t.Context(), "logs")
		require.ErrorIs(t, err, store.ErrNotFound)
		_, err = s.Stat(t.Context(), "logs-empty")
		require.NoError(t, err)
	}
}
