package replay

import (
	"bytes"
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
	"go.opentelemetry.io/collector/pdata/pmetric/pmetricotlp"
	"go.opentelemetry.io/collector/pdata/ptrace/ptraceotlp"
	"golang.org/x/time/rate"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	lake "github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
)

// Endpoint sends requests to an OTLP receiver.
type Endpoint struct {
	Headers map[string]string
	// Patience is how long one request is tried again.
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
	if e.url, err = url.Parse(address); err != nil || e.url.Host == "" || !slices.Contains([]string{"http", "https", "grpc", "grpcs"}, e.url.Scheme) {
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

// transient is an error after which OTLP says to try again, perhaps after a given pause.
type transient struct {
	error
	pause time.Duration
}

// Send delivers a request.
func (e *Endpoint) Send(ctx context.Context, r *request.Request) error {
	if err := e.limiter.WaitN(ctx, r.Records()); err != nil {
		return err
	}
	send := e.post
	if e.grpc != nil {
		send = e.call
	}
	for began, retries := time.Now(), 0; ; retries++ {
		attempt, cancel := context.WithTimeout(ctx, attemptLimit)
		err := send(attempt, r)
		cancel()
		var again transient
		if err == nil {
			return nil
		}
		if !errors.As(err, &again) || time.Since(began)+again.pause >= e.Patience {
			return fmt.Errorf("send to %s: %w", e.url.Host, err) // The path may hold a secret.
		}
		select {
		case <-time.After(max(again.pause, lake.Backoff(ctx, retries))):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (e *Endpoint) post(ctx context.Context, r *request.Request) error {
	data, err := r.Proto()
	if err != nil {
		return err
	}
	var body bytes.Buffer
	packer, _ := gzip.NewWriterLevel(&body, gzip.BestSpeed)
	_, _ = packer.Write(data)
	_ = packer.Close()
	target, suffix := *e.url, "/v1/"+r.Signal.String()
	target.Path, target.RawPath = strings.TrimSuffix(strings.TrimRight(target.Path, "/"), suffix)+suffix, ""
	out, err := http.NewRequestWithContext(ctx, http.MethodPost, target.String(), &body)
	if err != nil {
		return err
	}
	out.Header.Set("Content-Type", "application/x-protobuf")
	out.Header.Set("Content-Encoding", "gzip")
	for name, value := range e.Headers {
		out.Header.Set(name, value)
	}
	response, err := http.DefaultClient.Do(out)
	if err != nil {
		return transient{error: errors.Unwrap(err)}
	}
	defer response.Body.Close()
	answer, _ := io.ReadAll(io.LimitReader(response.Body, 4<<10))
	if response.StatusCode/100 == 2 {
		// The three signals' answers have the same fields.
		if partial := plogotlp.NewExportResponse(); partial.UnmarshalProto(answer) == nil {
			e.Rejected += partial.PartialSuccess().RejectedLogRecords()
		}
		return nil
	}
	err = fmt.Errorf("%s: %q", response.Status, answer[:min(len(answer), 300)])
	if code := response.StatusCode; code == http.StatusTooManyRequests || http.StatusBadGateway <= code && code <= http.StatusGatewayTimeout {
		seconds, _ := strconv.Atoi(response.Header.Get("Retry-After"))
		return transient{err, time.Duration(seconds) * time.Second}
	}
	return err
}

func (e *Endpoint) call(ctx context.Context, r *request.Request) (err error) {
	ctx = metadata.NewOutgoingContext(ctx, metadata.New(e.Headers))
	switch r.Signal {
	case request.Logs:
		var answer plogotlp.ExportResponse
		if answer, err = plogotlp.NewGRPCClient(e.grpc).Export(ctx, plogotlp.NewExportRequestFromLogs(r.Logs)); err == nil {
			e.Rejected += answer.PartialSuccess().RejectedLogRecords()
		}
	case request.Metrics:
		var answer pmetricotlp.ExportResponse
		if answer, err = pmetricotlp.NewGRPCClient(e.grpc).Export(ctx, pmetricotlp.NewExportRequestFromMetrics(r.Metrics)); err == nil {
			e.Rejected += answer.PartialSuccess().RejectedDataPoints()
		}
	case request.Traces:
		var answer ptraceotlp.ExportResponse
		if answer, err = ptraceotlp.NewGRPCClient(e.grpc).Export(ctx, ptraceotlp.NewExportRequestFromTraces(r.Traces)); err == nil {
			e.Rejected += answer.PartialSuccess().RejectedSpans()
		}
	}
	again := []codes.Code{codes.Unavailable, codes.DeadlineExceeded, codes.Aborted, codes.OutOfRange, codes.DataLoss}
	// A full receiver says when to come back; one that finds the message too large does not.
	if answer := status.Convert(err); slices.Contains(again, answer.Code()) || answer.Code() == codes.ResourceExhausted && len(answer.Details()) > 0 {
		return transient{error: err}
	}
	return err
}
