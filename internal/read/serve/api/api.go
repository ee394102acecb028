// Package api has what the query APIs and the explorer of package serve share: a query with its table and its limits.
package api

import (
	"context"
	"fmt"
	"net/http"

	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
)

// API is a set of routes that read one signal.
type API struct {
	// Name is the label of its requests in the server's metrics.
	Name   string
	Signal request.Signal
	// Routes has a handler for each pattern of a path. Each takes both GET and POST.
	Routes map[string]Handler
	// Failure returns the body of an answer that reports an error.
	Failure func(status int, message string) any
}

// Handler returns the body of an answer: JSON, Text, or a value to be encoded as JSON.
// It is called anew if a file vanishes under it, so it must change nothing.
type Handler func(ctx context.Context, q *Query) (any, error)

// JSON is a body that is already encoded.
type JSON []byte

// Text is a body of plain text.
type Text string

// Error is a failure that is the request's, not the server's.
type Error struct {
	Status  int
	Message string
}

func (e *Error) Error() string { return e.Message }

// Invalid reports a request that is wrong, or that asks for something unsupported.
func Invalid(format string, arguments ...any) error {
	return &Error{Status: http.StatusBadRequest, Message: fmt.Sprintf(format, arguments...)}
}

// NotFound reports that there is nothing of a name.
func NotFound(format string, arguments ...any) error {
	return &Error{Status: http.StatusNotFound, Message: fmt.Sprintf(format, arguments...)}
}

// Unsupported is the handler of the paths that an API lacks.
func Unsupported(_ context.Context, q *Query) (any, error) {
	return nil, NotFound("the route %q is not supported", q.URL.Path)
}
