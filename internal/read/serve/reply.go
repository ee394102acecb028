package serve

import (
	"encoding/json"
	"net/http"
	"slices"
	"time"

	"github.com/otel-lakehouse/lakehouse/internal/read/serve/api"
)

// reply is an answer that is ready to be sent.
type reply struct {
	status      int
	contentType string
	data        []byte
}

func encode(status int, body any) (r reply, err error) {
	r = reply{status: status, contentType: "application/json"}
	switch body := body.(type) {
	case api.Text:
		r.data, r.contentType = []byte(body+"\n"), "text/plain; charset=utf-8"
	case api.JSON:
		r.data = body
	default:
		r.data, err = json.Marshal(body)
	}
	return r, err
}

// A client is given up if it takes longer than longestStall for one piece of its answer.
const (
	piece        = 64 << 10
	longestStall = 10 * time.Second
)

func (r reply) send(w http.ResponseWriter) {
	w.Header().Set("Content-Type", r.contentType)
	w.WriteHeader(r.status)
	connection, end := http.NewResponseController(w), time.Now().Add(transferTime)
	for data := range slices.Chunk(r.data, piece) {
		_ = connection.SetWriteDeadline(time.Now().Add(min(longestStall, time.Until(end))))
		if _, err := w.Write(data); err != nil {
			return
		}
	}
}
