package admissionextension

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/test/bufconn"

	"github.com/otel-lakehouse/lakehouse/internal/foundation/budget"
)

// upload is a body that arrives evenly over some time.
type upload struct {
	size, sent int
	takes      time.Duration
}

func (u *upload) Read(into []byte) (int, error) {
	if u.sent == u.size {
		return 0, io.EOF
	}
	n := min(len(into), u.size-u.sent)
	time.Sleep(u.takes * time.Duration(n) / time.Duration(u.size))
	u.sent += n
	return n, nil
}

// receiver answers as the OTLP receiver does, and measures the bytes that it holds.
type receiver struct {
	mu         sync.Mutex
	held, peak int64
}

func (c *receiver) hold(size int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.held += size
	c.peak = max(c.peak, c.held)
}

func (c *receiver) Write(read []byte) (int, error) {
	c.hold(int64(len(read)))
	return len(read), nil
}

func (c *receiver) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	size, err := io.Copy(c, r.Body)
	defer c.hold(-size)
	if err != nil {
		http.Error(w, "cannot read the body", http.StatusBadRequest)
		return
	}
	time.Sleep(50 * time.Millisecond)
}

// post sends a body of unknown size, and reports whether it was accepted.
func (c *receiver) post(t *testing.T, g *gate, body io.Reader) bool {
	answer := httptest.NewRecorder()
	g.serve(answer, httptest.NewRequest(http.MethodPost, "/", body), c)
	if answer.Code != http.StatusOK {
		assert.Equal(t, http.StatusServiceUnavailable, answer.Code)
		assert.NotContains(t, answer.Body.String(), "cannot read")
	}
	return answer.Code == http.StatusOK
}

func TestLightTrafficOverASlowLinkNeverWaits(t *testing.T) {
	for _, takes := range []time.Duration{200 * time.Millisecond, time.Second, 5 * time.Second} {
		synctest.Test(t, func(t *testing.T) {
			g, c := gateOf(t, defaultMaxSize), &receiver{}
			var senders sync.WaitGroup
			for range 1000 {
				time.Sleep(10 * time.Millisecond)
				senders.Go(func() {
					began := time.Now()
					c.post(t, g, &upload{size: 50_000, takes: takes})
					assert.Equal(t, takes+50*time.Millisecond, time.Since(began))
				})
			}
			senders.Wait()
			require.Zero(t, refusalsOf(g))
		})
	}
}

func TestABurstAfterSmallRequestsStaysInTheRoomAndGetsThrough(t *testing.T) {
	const senders, retryAfter = 200, time.Second
	for _, large := range []upload{
		{size: 4 << 20},
		{size: 20 << 20, takes: 100 * time.Millisecond},
		{size: 4 << 20, takes: 8 * time.Second},
	} {
		synctest.Test(t, func(t *testing.T) {
			g, c, began := gateOf(t, defaultMaxSize), &receiver{}, time.Now()
			require.True(t, c.post(t, g, &upload{size: 1000}))
			var refused atomic.Int64
			var sending sync.WaitGroup
			for range senders {
				sending.Go(func() {
					for !c.post(t, g, new(large)) {
						refused.Add(1)
						time.Sleep(retryAfter)
					}
				})
			}
			sending.Wait()
			require.LessOrEqual(t, c.peak, int64(defaultMaxSize+mostUnread+large.size))
			// A room that is always used in full would need this many rounds.
			rounds := time.Duration(senders * large.size / defaultMaxSize)
			require.Less(t, time.Since(began), 2*rounds*(large.takes+retryAfter))
			require.Equal(t, refused.Load(), refusalsOf(g))
			require.Equal(t, budget.Usage{Limit: defaultMaxSize}, g.room.Usage())
		})
	}
}

func TestABodyLargerThanTheRoomGetsIn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		require.True(t, new(receiver).post(t, smallGate(t), &upload{size: 20 * limit, takes: 5 * time.Second}))
	})
}

func TestASenderThatStallsKeepsOnlyWhatItHasSent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := smallGate(t)
		stalled, rest := io.Pipe()
		r := httptest.NewRequest(http.MethodPost, "/", io.MultiReader(strings.NewReader("12345"), stalled))
		r.ContentLength = 1 << 30
		go g.serve(httptest.NewRecorder(), r, &receiver{})
		synctest.Wait()
		require.EqualValues(t, mostUnread, g.room.Usage().Held)
		time.Sleep(reviewEvery)
		synctest.Wait()
		require.EqualValues(t, 5+5*reviewsAhead, g.room.Usage().Held)
		time.Sleep(2 * longestUpload)
		require.EqualValues(t, 5, g.room.Usage().Held)
		require.NoError(t, rest.Close())
		time.Sleep(time.Second)
		require.Equal(t, budget.Usage{Limit: limit}, g.room.Usage())
		require.Zero(t, refusalsOf(g), "an upload is not cut off while there is room")
	})
}

func TestAStalledUploadThatFillsTheRoomIsCutOff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, listener, began := smallGate(t), bufconn.Listen(limit), time.Now()
		server := http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			g.serve(w, r, &receiver{})
		})}
		go func() { _ = server.Serve(listener) }()
		defer server.Close()
		connection, err := listener.Dial()
		require.NoError(t, err)
		defer connection.Close()
		_, err = fmt.Fprintf(connection, "POST / HTTP/1.1\r\nHost: pipe\r\nContent-Length: %d\r\n\r\n%s",
			3*len(body), body+body)
		require.NoError(t, err)
		response, err := http.ReadResponse(bufio.NewReader(connection), nil)
		require.NoError(t, err)
		defer response.Body.Close()
		require.Equal(t, http.StatusServiceUnavailable, response.StatusCode)
		require.Equal(t, longestUpload, time.Since(began))
		require.Equal(t, budget.Usage{Limit: limit}, g.room.Usage())
	})
}
