package streams

import (
	"mime"
	"net/http"
	"strconv"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
)

// Refuse answers as OTLP requires: with a Status message, in protobuf if the request was, and else in JSON.
func Refuse(w http.ResponseWriter, in *http.Request, httpStatus int, code codes.Code, message string) {
	mediaType, _, _ := mime.ParseMediaType(in.Header.Get("Content-Type"))
	marshal := proto.Marshal
	if mediaType != "application/x-protobuf" {
		mediaType, marshal = "application/json", protojson.Marshal
	}
	body, _ := marshal(status.New(code, message).Proto()) // Our messages are valid text.
	w.Header().Set("Content-Type", mediaType)
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	w.WriteHeader(httpStatus)
	_, _ = w.Write(body) // The sender may have gone.
}
