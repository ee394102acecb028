package serve

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"github.com/otel-lakehouse/lakehouse/internal/read/search"
	"github.com/otel-lakehouse/lakehouse/internal/read/serve/access"
	"github.com/otel-lakehouse/lakehouse/internal/read/serve/api"
	"github.com/otel-lakehouse/lakehouse/internal/read/serve/loki"
	"github.com/otel-lakehouse/lakehouse/internal/table"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/records"
)

// tailRoute sends a query's lines over a WebSocket as they are committed, each once.
// It takes a turn only while it reads, and each reading has the limits of a query.
type tailRoute struct {
	route
	open *turns
}

const (
	// mostTails is how many may be open. Each asks the store for new commits once in each tailEvery.
	mostTails = 20
	tailEvery = time.Second
)

func (s *Server) newTailRoute() tailRoute {
	return tailRoute{route{Server: s, api: s.logQL}, newTurns(mostTails)}
}

// tail is one that is open.
type tail struct {
	route
	request   *http.Request
	reader    *access.Reader
	followers []*search.Follower
	began     time.Time
	spent     cost
}

func (r tailRoute) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	t := &tail{route: r.route, request: request, reader: readerOf(request), began: time.Now()}
	ctx, stop := context.WithCancel(request.Context())
	defer stop()
	defer context.AfterFunc(r.stopping, stop)() // The HTTP server does not end a connection that it has handed over.
	giveBack, err := r.makeRoom(ctx, t.reader)
	var first loki.TailMessage
	if err == nil {
		defer giveBack()
		if err = readForm(w, request); err == nil {
			first, err = t.start(ctx)
		}
	}
	if err != nil {
		refusal := r.failure(request, err)
		r.logQuery(request, refusal, t.began, t.spent)
		refusal.send(w)
		return
	}
	connection, err := websocket.Accept(w, request, nil) // It refuses the pages of other sites.
	if err != nil {
		return
	}
	defer func() { r.logQuery(request, reply{status: http.StatusSwitchingProtocols}, t.began, t.spent) }()
	client := connection.CloseRead(context.WithoutCancel(ctx))
	defer context.AfterFunc(client, stop)()
	if err := t.follow(ctx, connection, first); ctx.Err() != nil {
		_ = connection.Close(websocket.StatusGoingAway, "the server is stopping")
	} else {
		const longestReason = 120
		reason := search.Shortened(strings.TrimSpace(string(r.failure(request, err).data)), longestReason)
		_ = connection.Close(websocket.StatusInternalError, reason)
	}
}

// makeRoom does not wait for another tail to end.
func (r tailRoute) makeRoom(ctx context.Context, reader *access.Reader) (giveBack func(), _ error) {
	ctx, cancel := context.WithTimeout(ctx, tailEvery)
	defer cancel()
	giveBack, err := r.open.take(ctx, reader.Name, len(*r.readers.Load()) > 1)
	if err != nil {
		message := fmt.Sprintf("the server keeps at most %d tails open; close one first", mostTails)
		return nil, &api.Error{Status: http.StatusTooManyRequests, Message: message}
	}
	return giveBack, nil
}

// start opens each table anew, so that its follower goes on exactly where its snapshot ends.
func (t *tail) start(ctx context.Context) (loki.TailMessage, error) {
	tables := t.tables[t.api.Signal]
	return t.read(ctx, loki.TailStart, func(ctx context.Context) (records.Table, error) {
		members, err := tables.of(t.reader)
		if err != nil {
			return records.Table{}, err
		}
		var now []*opened
		for _, member := range members {
			now = append(now, member.reopen(ctx, func(ctx context.Context) (records.Table, error) {
				whole, follower, err := search.Follow(ctx, member.source)
				t.followers = append(t.followers, follower)
				return whole, err
			}))
		}
		return tables.unite(members, now)
	})
}

// read runs a handler on what the reader may see of a table.
func (t *tail) read(
	ctx context.Context, handler api.Handler, open func(context.Context) (records.Table, error),
) (loki.TailMessage, error) {
	limits := t.config.Limits
	ctx, cancel := context.WithTimeoutCause(ctx, limits.Time, limits.TooSlow())
	defer cancel()
	endTurn, err := t.takeTurn(ctx, t.reader)
	if err != nil {
		return loki.TailMessage{}, err
	}
	defer endTurn()
	whole, err := open(ctx)
	if err != nil {
		return loki.TailMessage{}, cmp.Or(context.Cause(ctx), err)
	}
	t.handler = handler
	body, err := t.try(ctx, t.request, t.reader, whole.Limited(t.reader.Limit, t.api.Signal), &t.spent)
	message, _ := body.(loki.TailMessage)
	return message, err
}

// follow ends at the first failure, so that a client is never left to think that it has seen everything.
func (t *tail) follow(ctx context.Context, connection *websocket.Conn, message loki.TailMessage) (err error) {
	for ticks := time.Tick(tailEvery); err == nil; {
		if err := send(ctx, connection, message); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-ticks:
			message, err = t.next(ctx)
		}
	}
	return err
}

func send(ctx context.Context, connection *websocket.Conn, message loki.TailMessage) error {
	if len(message.Streams) == 0 {
		return nil
	}
	// To cancel a write would drop the connection, and its client would not learn why.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), longestStall)
	defer cancel()
	return wsjson.Write(ctx, connection, message)
}

// next returns the lines of the commits since the last call.
func (t *tail) next(ctx context.Context) (none loki.TailMessage, _ error) {
	var appended []*table.Snapshot
	for _, follower := range t.followers {
		looking, cancel := context.WithTimeout(ctx, t.config.Limits.Time)
		files, err := follower.Next(looking)
		if cancel(); err != nil {
			return none, err
		}
		if files != nil {
			appended = append(appended, files)
		}
	}
	if now := t.readers.Load().Admit(t.request); now == nil || now.Scope() != t.reader.Scope() {
		return none, &api.Error{Status: http.StatusForbidden, Message: "what this reader may see has changed"}
	}
	if len(appended) == 0 {
		return none, nil
	}
	return t.read(ctx, loki.TailAppended, func(context.Context) (records.Table, error) {
		return records.Of(table.Union(appended...)), nil
	})
}
