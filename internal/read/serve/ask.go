package serve

import (
	"bytes"
	"cmp"
	"context"
	"net/http"
	"net/url"

	"github.com/otel-lakehouse/lakehouse/internal/read/serve/access"
	"github.com/otel-lakehouse/lakehouse/internal/read/serve/api"
)

// Ask answers a request of the program in which the server runs, as it would one from a reader that may see everything.
// The error of a refusal is an api.Error with the whole body of the answer.
func (s *Server) Ask(ctx context.Context, path string, form url.Values) ([]byte, error) {
	ctx = context.WithValue(ctx, readerKey{}, access.Anyone)
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, path+"?"+form.Encode(), nil)
	if err != nil {
		return nil, err
	}
	answer := &recorder{header: http.Header{}, status: http.StatusOK}
	if s.admitted.ServeHTTP(answer, request); answer.status != http.StatusOK {
		return nil, cmp.Or[error](ctx.Err(), &api.Error{Status: answer.status, Message: answer.String()})
	}
	return answer.Bytes(), nil
}

// recorder is an http.ResponseWriter that keeps its answer.
type recorder struct {
	bytes.Buffer
	header http.Header
	status int
}

func (r *recorder) Header() http.Header    { return r.header }
func (r *recorder) WriteHeader(status int) { r.status = status }
