package upgrade

import (
	"bytes"
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otel-lakehouse/lakehouse/test/distro"
)

// Each build answers the status page's routes. A script may read any field that the earlier one had.
func TestTheEarlierRoutesAnswerWithTheSameFields(t *testing.T) {
	earlier, today := builds(t)
	fields := func(b build) (names []string) {
		c := exampleCollector(t, earlier.path("examples/streams.yaml"), t.TempDir())
		page := "http://" + distro.Section(c.Config, "exporters", "lakehouse", "status")["endpoint"].(string)
		b.start(c)
		body, _ := distro.NumberedLogs("a").Proto()
		require.NoError(t, c.Post("/otlp/shop/web/"+secret+"/v1/logs", body))
		for _, route := range []string{
			"POST /api/flush", "POST /api/test/logs?stream=shop/web",
			"GET /api/tables", "GET /api/streams", "GET /api/status",
		} {
			names = appendFields(names, route, call(t, page, route, body))
		}
		require.NoError(t, c.Stop())
		return names
	}
	assert.Subset(t, fields(today), fields(earlier))
}

// call returns the decoded answer to a route, which is a method and a path.
func call(t *testing.T, page, route string, body []byte) (answer any) {
	method, path, _ := strings.Cut(route, " ")
	request, err := http.NewRequestWithContext(t.Context(), method, page+path, bytes.NewReader(body))
	require.NoError(t, err)
	request.Header.Set("Content-Type", "application/x-protobuf")
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	if response.StatusCode != http.StatusNoContent {
		require.Equal(t, http.StatusOK, response.StatusCode, route)
		require.NoError(t, json.NewDecoder(response.Body).Decode(&answer))
	}
	return answer
}

// appendFields appends the path of each field of a JSON value.
func appendFields(names []string, path string, value any) []string {
	switch value := value.(type) {
	case map[string]any:
		for name, member := range value {
			names = appendFields(names, path+"."+name, member)
		}
	case []any:
		for _, element := range value {
			names = appendFields(names, path, element)
		}
	}
	return append(names, path)
}
