package replay

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/klauspost/compress/gzip"
	"go.opentelemetry.io/collector/pdata/plog/plogotlp"
	"golang.org/x/time/rate"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/otel-lakehouse/lakehouse/internal/foundation/retry"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
)

// Endpoint sends requests to an OTLP receiver.
type Endpoint struct {
	Headers map[string]string
	// Patience is how long one request is retried. Zero means a single attempt.
	Patience time.Duration
	// Rejected counts the records that the receiver took in and then dropped.
	Rejected int64

	url     *url.URL
	grpc    *grpc.ClientConn // nil for HTTP
	limiter *rate.Limiter
}

const attemptLimit = 30 * time.Second

// NewEndpoint takes an http:// or https:// base URL, or a grpc:// or grpcs:// address.
// A rate above zero limits the records per second.
func NewEndpoint(address string, overGRPC bool, recordsPerSecond int) (_ *Endpoint, err error) {
	e := &Endpoint{limiter: rate.NewLimiter(rate.Inf, 0)}
	if recordsPerSecond > 0 {
		e.limiter = rate.NewLimiter(rate.Limit(recordsPerSecond), recordsPerSecond)
	}
	e.url, err = url.Parse(address)
	if err != nil || e.url.Host == "" || !slices.Contains([]string{"http", "https", "grpc", "grpcs"}, e.url.Scheme) {
		return nil, errors.New("the endpoint must begin with http://, https://, grpc:// or grpcs://")
	}
	if overGRPC || strings.HasPrefix(e.url.Scheme, "grpc") {
		transport := insecure.NewCredentials()
		if strings.HasSuffix(e.url.Scheme, "s") {
			transport = credentials.NewTLS(&tls.Config{MinVersion: tls.VersionTLS12})
		}
		e.grpc, err = grpc.NewClient(e.url.Host, grpc.WithTransportCredentials(transport))
	}
	return e, err
}

// Close ends the connection.
func (e *Endpoint) Close() {
	if e.grpc != nil {
		_ = e.grpc.Close()
	}
}

// transient is an error after which OTLP says to try again.
type transient struct{ error }

// Send delivers a request.
func (e *Endpoint) Send(ctx context.Context, r *request.Request) error {
	if err := e.limiter.WaitN(ctx, r.Records()); err != nil {
		return err
	}
	data, err := r.Proto()
	if err != nil {
		return err
	}
	send := e.post
	if e.grpc != nil {
		send = e.call
	}
	policy := retry.Usual(0, func(err error) bool { return errors.As(err, new(transient)) })
	policy.MaxTime = max(e.Patience, time.Nanosecond) // To a policy, zero means no limit.
	var answer []byte
	err = policy.Do(ctx, func() (err error) {
		attempt, cancel := context.WithTimeout(ctx, attemptLimit)
		defer cancel()
		answer, err = send(attempt, r.Signal, data)
		return err
	})
	if err != nil {
		return fmt.Errorf("send to %s: %w", e.url.Host, cmp.Or(ctx.Err(), err)) // The path may hold a secret.
	}
	// The three signals' answers have the same fields.
	if partial := plogotlp.NewExportResponse(); partial.UnmarshalProto(answer) == nil {
		e.Rejected += partial.PartialSuccess().RejectedLogRecords()
	}
	return nil
}

// post sends a request's protobuf over HTTP, and returns that of the answer.
func (e *Endpoint) post(ctx context.Context, signal request.Signal, data []byte) ([]byte, error) {
	var body bytes.Buffer
	packer, _ := gzip.NewWriterLevel(&body, gzip.BestSpeed)
	_, _ = packer.Write(data)
	_ = packer.Close()
	suffix := "/v1/" + signal.String()
	target := *e.url
	target.Path = strings.TrimSuffix(strings.TrimRight(target.Path, "/"), suffix) + suffix
	target.RawPath = ""
	out, err := http.NewRequestWithContext(ctx, http.MethodPost, target.String(), &body)
	if err != nil {
		return nil, err
	}
	out.Header.Set("Content-Type", "application/x-protobuf")
	out.Header.Set("Content-Encoding", "gzip")
	for name, value := range e.Headers {
		out.Header.Set(name, value)
	}
	response, err := http.DefaultClient.Do(out)
	if err != nil {
		return nil, transient{errors.Unwrap(err)} // The wrapper quotes the URL, which may hold a secret.
	}
	defer response.Body.Close()
	answer, _ := io.ReadAll(io.LimitReader(response.Body, 4<<10))
	if response.StatusCode/100 == 2 {
		return answer, nil
	}
	err = fmt.Errorf("%s: %q", response.Status, answer[:min(len(answer), 300)])
	switch response.StatusCode {
	case http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		err = transient{err}
		if seconds, _ := strconv.Atoi(response.Header.Get("Retry-After")); seconds > 0 {
			err = retry.After(time.Duration(seconds)*time.Second, err)
		}
	}
	return nil, err
}

var grpcMethods = [...]string{
	request.Logs:    "/opentelemetry.proto.collector.logs.v1.LogsService/Export",
	request.Metrics: "/opentelemetry.proto.collector.metrics.v1.MetricsService/Export",
	request.Traces:  "/opentelemetry.proto.collector.trace.v1.TraceService/Export",
}

// call is post for gRPC. Ready-made protobuf travels as the unknown fields of an empty message.
func (e *Endpoint) call(ctx context.Context, signal request.Signal, data []byte) ([]byte, error) {
	var out, answer emptypb.Empty
	out.ProtoReflect().SetUnknown(data)
	err := e.grpc.Invoke(metadata.NewOutgoingContext(ctx, metadata.New(e.Headers)), grpcMethods[signal], &out, &answer)
	switch status.Code(err) {
	case codes.Unavailable, codes.DeadlineExceeded, codes.Aborted, codes.OutOfRange, codes.DataLoss:
		err = transient{err}
	case codes.ResourceExhausted:
		// A full receiver says when to come back; one that finds the message too large does not.
		if len(status.Convert(err).Details()) > 0 {
			err = transient{err}
		}
	}
	return answer.ProtoReflect().GetUnknown(), err
}
