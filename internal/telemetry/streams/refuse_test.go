package streams

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
)

func TestARefusalIsAStatusInTheRequestsEncoding(t *testing.T) {
	for mediaType, unmarshal := range map[string]func([]byte, proto.Message) error{
		"application/x-protobuf": proto.Unmarshal, "application/json": protojson.Unmarshal,
	} {
		for path, want := range map[string]codes.Code{
			"/otlp/shop/web/v1/logs": codes.Unauthenticated,
			"/other":                 codes.NotFound,
			"/v1/logs/v1/logs":       codes.NotFound,
		} {
			in, out := httptest.NewRequest(http.MethodPost, path, nil), httptest.NewRecorder()
			in.Header.Set("Content-Type", mediaType+"; charset=utf-8")
			new(Registry).Wrap(nil).ServeHTTP(out, in)
			require.Equal(t, mediaType, out.Header().Get("Content-Type"))
			answer := status.New(codes.OK, "").Proto()
			require.NoError(t, unmarshal(out.Body.Bytes(), answer))
			require.EqualValues(t, want, answer.Code)
			require.NotEmpty(t, answer.Message)
		}
	}
}
