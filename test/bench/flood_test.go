package main

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/status"

	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/sample"
	"github.com/otel-lakehouse/lakehouse/test/distro"
)

const (
	floodSenders     = 200
	floodRequestSize = 4_000_000
	// floodBodies are so many that few commits hold one twice, which would compress too well.
	floodBodies = 32
	// A sender gives up after the default time of OpenTelemetry's SDKs, and pauses longer after each failure.
	floodTimeout                       = 10 * time.Second
	floodFirstPause, floodLongestPause = time.Second, 5 * time.Second
	slowUpload                         = 5 * time.Second
)

// flood is senders that each have one request under way, on a connection of their own, and send it until it is
// accepted. A request is one log that makes it unique, and then a shared body: protobuf and gzip both allow that.
type flood struct {
	protocol string // http, gzip, grpc or slow-grpc
	bodies   [][]byte
	records  int // in each body

	mu       sync.Mutex
	accepted []string        // the bodies of the requests' first logs
	refused  []time.Duration // how long each refusal took
	timedOut int
}

func newFlood(b *testing.B, protocol string) *flood {
	shop := sample.NewShop(1)
	f := &flood{protocol: protocol, records: 10_000 * floodRequestSize / shop.Next(request.Logs, 10_000).Size()}
	for range floodBodies {
		body, err := shop.Next(request.Logs, f.records).Proto()
		require.NoError(b, err)
		if protocol == "gzip" {
			body = gzipped(body)
		}
		f.bodies = append(f.bodies, body)
	}
	return f
}

// attempt sends a request once. It returns an error for an answer that OTLP's senders would not retry.
type attempt func(ctx context.Context, first, body []byte) (accepted bool, _ error)

func (f *flood) run(ctx context.Context, b *testing.B, c *distro.Collector, count int) {
	var senders sync.WaitGroup
	for sender := range count {
		try := overHTTP(c.HTTP, f.protocol == "gzip")
		switch f.protocol {
		case "grpc":
			try = overGRPC(b, c.GRPC)
		case "slow-grpc":
			try = overGRPC(b, c.GRPC, grpc.WithContextDialer(dialSlowly))
		}
		senders.Go(func() {
			for n := 0; ctx.Err() == nil; n++ {
				if err := f.send(ctx, try, fmt.Sprint(sender, "/", n), f.bodies[(sender+n)%floodBodies]); err != nil {
					b.Error(err)
					return
				}
			}
		})
	}
	senders.Wait()
}

func (f *flood) send(ctx context.Context, try attempt, name string, body []byte) error {
	r := request.New(request.Logs)
	at := r.AppendScope("", "")
	at.AppendEmpty()
	at.Log.Body().SetStr(name)
	first, _ := r.Proto()
	for pause := floodFirstPause; ; pause = min(pause*3/2, floodLongestPause) {
		began := time.Now()
		limited, cancel := context.WithTimeout(ctx, floodTimeout)
		accepted, err := try(limited, first, body)
		cancel()
		switch end, _ := ctx.Deadline(); {
		case time.Until(end) < 10*time.Millisecond:
			return nil
		case accepted:
			f.note(func() { f.accepted = append(f.accepted, name) })
			return nil
		case time.Since(began) > floodTimeout-10*time.Millisecond:
			f.note(func() { f.timedOut++ })
		case err != nil:
			return err
		default:
			f.note(func() { f.refused = append(f.refused, time.Since(began)) })
		}
		select {
		case <-time.After(pause*4/5 + rand.N(pause*2/5)):
		case <-ctx.Done():
		}
	}
}

func (f *flood) note(change func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	change()
}

func gzipped(data []byte) []byte {
	var out bytes.Buffer
	writer, _ := gzip.NewWriterLevel(&out, gzip.BestSpeed)
	_, _ = writer.Write(data)
	_ = writer.Close()
	return out.Bytes()
}

func overHTTP(address string, compressed bool) attempt {
	client := &http.Client{Transport: &http.Transport{}}
	return func(ctx context.Context, first, body []byte) (bool, error) {
		header := http.Header{"Content-Type": {"application/x-protobuf"}}
		if compressed {
			first = gzipped(first)
			header.Set("Content-Encoding", "gzip")
		}
		whole := io.MultiReader(bytes.NewReader(first), bytes.NewReader(body))
		post, _ := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+address+"/v1/logs", whole)
		post.Header, post.ContentLength = header, int64(len(first)+len(body))
		response, err := client.Do(post)
		if err != nil {
			return false, err
		}
		defer response.Body.Close()
		answer, _ := io.ReadAll(response.Body)
		if response.StatusCode != http.StatusOK && response.StatusCode != http.StatusServiceUnavailable {
			return false, fmt.Errorf("%s: %q", response.Status, answer)
		}
		return response.StatusCode == http.StatusOK, nil
	}
}

func overGRPC(b *testing.B, address string, options ...grpc.DialOption) attempt {
	options = append(options, grpc.WithTransportCredentials(insecure.NewCredentials()))
	connection, err := grpc.NewClient(address, options...)
	require.NoError(b, err)
	b.Cleanup(func() { _ = connection.Close() })
	return func(ctx context.Context, first, body []byte) (bool, error) {
		const method = "/opentelemetry.proto.collector.logs.v1.LogsService/Export"
		message := mem.BufferSlice{mem.SliceBuffer(first), mem.SliceBuffer(body)}
		err := connection.Invoke(ctx, method, message, nil, grpc.ForceCodecV2(encodedAlready{}))
		if code := status.Code(err); code == codes.Unavailable || code == codes.Canceled {
			return false, nil
		}
		return err == nil, err
	}
}

// slowLink takes slowUpload for a request.
type slowLink struct{ net.Conn }

func dialSlowly(ctx context.Context, address string) (net.Conn, error) {
	connection, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	return slowLink{connection}, err
}

func (l slowLink) Write(data []byte) (int, error) {
	time.Sleep(slowUpload * time.Duration(len(data)) / floodRequestSize)
	return l.Conn.Write(data)
}

// encodedAlready is a gRPC codec that sends bytes as they are, and ignores the answer.
type encodedAlready struct{}

func (encodedAlready) Marshal(v any) (mem.BufferSlice, error) { return v.(mem.BufferSlice), nil }
func (encodedAlready) Unmarshal(mem.BufferSlice, any) error   { return nil }
func (encodedAlready) Name() string                           { return "proto" }
