package iceberg

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestOnlyWhatIsKnownToBeNoCredentialIsShown(t *testing.T) {
	properties := map[string]string{
		"warehouse": "s3://lake/otel?sig=a%2Fb", "glue.region": "eu-west-1", "rest.sigv4-enabled": "true",
		"adls.connection-string": "AccountKey=xyz", "token": "abc", "header.X-Key": "abc-def", "password": `p"<w`,
		"credential": "me:s3cret", "s3.session-token": "",
	}
	for text, want := range map[string]string{
		"no s3://lake/otel?sig=a%2Fb":            "no s3://lake/otel?[hidden]",
		"?warehouse=otel%3Fsig%3Da%252Fb":        "?warehouse=otel%3F[hidden]",
		"true for me in eu-west-1":               "true for me in eu-west-1",
		"bad AccountKey=xyz":                     "bad [hidden]",
		"abc-def and abc":                        "[hidden] and [hidden]",
		`"p\"<w" or "p\"\u003cw"`:                `"[hidden]" or "[hidden]"`,
		"s3cret, bWU6czNjcmV0 or Basic b3RoZXI=": "[hidden], [hidden] or Basic [hidden]",
	} {
		require.Equal(t, want, withoutSecrets(text, properties))
	}
}

func TestACredentialInAnAddressReachesNoError(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		panic(http.ErrAbortHandler) // The client's error then has the request's URL.
	}))
	defer server.Close()
	host := strings.TrimPrefix(server.URL, "http://")
	for _, properties := range []map[string]string{
		{"warehouse": "s3://id:hunter2@lake/otel"},
		{"warehouse": "wasbs://lake/otel?sv=1&sig=hunter2%3D"},
		{"credential": "me:other", "oauth2-server-uri": server.URL + "/tokens?code=hunter2"},
		{"credential": "me:other", "oauth2-server-uri": "http://hunter2@" + host},
		{"credential": "me:other", "oauth2-server-uri": "http://id:hunter2/x@" + host},
	} {
		c := Catalog{Type: "rest", URI: server.URL, Namespace: "otel", Properties: properties}
		err := c.Update(t.Context(), newLake(t).mirror)
		require.ErrorContains(t, err, "[hidden]")
		require.NotContains(t, err.Error(), "hunter2")
	}
}
