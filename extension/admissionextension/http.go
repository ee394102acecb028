package admissionextension

import (
	"context"
	"io"
	"net/http"
	"time"

	"go.opentelemetry.io/collector/extension/extensionmiddleware"

	"github.com/otel-lakehouse/lakehouse/internal/telemetry/streams"
)

// longestLinger is how long a refused sender may go on writing.
const longestLinger = 10 * time.Second

var _ extensionmiddleware.HTTPServer = (*gate)(nil)

// GetHTTPHandler implements extensionmiddleware.HTTPServer.
func (g *gate) GetHTTPHandler(context.Context) (extensionmiddleware.WrapHTTPHandlerFunc, error) {
	return func(_ context.Context, next http.Handler) (http.Handler, error) {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { g.serve(w, r, next) }), nil
	}, nil
}

func (g *gate) serve(w http.ResponseWriter, r *http.Request, next http.Handler) {
	body := g.admitBody(w, r)
	if body == nil {
		refuseUnread(w, r)
		return
	}
	passOn(w, r, body, next)
	if body.isRefused {
		g.countRefusal(r.Context())
		refuseUnread(w, r)
	}
}

// passOn lets the receiver handle a request, and then ends its visit.
func passOn(w http.ResponseWriter, r *http.Request, body *chargedBody, next http.Handler) {
	answer := &watchedAnswer{ResponseWriter: w, body: body}
	defer func() { body.visit.leave(answer.status == http.StatusServiceUnavailable) }()
	r.Body = body
	next.ServeHTTP(answer, r)
}

// watchedAnswer keeps the status of an answer. It drops the answer to a body that was refused halfway:
// a receiver says 400 when it cannot read one, and no sender retries that.
type watchedAnswer struct {
	http.ResponseWriter
	body   *chargedBody
	status int
}

func (a *watchedAnswer) WriteHeader(status int) {
	if a.body.isRefused {
		return
	}
	a.status = status
	a.ResponseWriter.WriteHeader(status)
}

func (a *watchedAnswer) Write(text []byte) (int, error) {
	if a.body.isRefused {
		return len(text), nil
	}
	return a.ResponseWriter.Write(text)
}

// Unwrap serves http.ResponseController.
func (a *watchedAnswer) Unwrap() http.ResponseWriter { return a.ResponseWriter }

// refuseUnread answers 503 without decompressing the body, which would take the CPU from the admitted requests.
//
// The server would close an HTTP/1 connection with a large body unread. A sender that is still writing would then see
// a broken connection instead of the answer, and not all of them retry that. So the sender gets to hang up first.
func refuseUnread(w http.ResponseWriter, r *http.Request) {
	if r.ProtoMajor == 1 {
		w.Header().Set("Connection", "close")
	}
	streams.Refuse(w, r, http.StatusServiceUnavailable, overloaded.Code(), overloaded.Message())
	controller := http.NewResponseController(w)
	_ = controller.Flush() // The sender may have gone.
	connection, _, err := controller.Hijack()
	if err != nil {
		return // HTTP/2 can end a request whose body is unread.
	}
	defer connection.Close()
	_ = connection.SetReadDeadline(time.Now().Add(longestLinger))
	_, _ = io.Copy(io.Discard, connection)
}
