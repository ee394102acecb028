package status

import (
	"encoding/json"
	"fmt"
	"hash/crc32"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/streams"
)

const (
	streamYAML = `extensions:
  %s:
    streams:
%s      - {project: %q, source: %q, secret: "${env:%s}"}
`
	otherStreams = "      # Keep the streams that are here, and add:\n"
	// firstStreamYAML puts the extension in front of HTTP, which the stream's URL needs. An exporter cannot see
	// the receivers' settings, and to name gRPC here would open a port that the collector may not have.
	firstStreamYAML = `receivers:
  otlp: # or the name that your OTLP receiver has
    protocols:
      http:
        middlewares: [{id: lakehouse_streams}] # before any that it has
service:
  extensions: %s
`
	grpcYAML = "auth: {authenticator: lakehouse_streams}"
)

// newStream answers with a secret, and the settings that would add a stream. It keeps neither.
func (s *Server) newStream(w http.ResponseWriter, r *http.Request) {
	var asked struct{ Project, Source string }
	if !readJSON(w, r, &asked) {
		return
	}
	stream := request.Stream{Project: strings.TrimSpace(asked.Project), Source: strings.TrimSpace(asked.Source)}
	secret := streams.NewSecret()
	// The extension's own check also keeps the names to characters that mean nothing to YAML or to a shell.
	if err := new(streams.Registry).Add(stream, []string{secret}); err != nil {
		http.Error(w, "The "+err.Error()+".", http.StatusBadRequest)
		return
	}
	isSame := func(s request.Stream) bool { return s.String() == stream.String() }
	if slices.ContainsFunc(s.streams, isSame) {
		http.Error(w, "There is already a stream of this name.", http.StatusConflict)
		return
	}
	variable, first := s.variableOf(stream), s.streamsID == ""
	made := object{"secret": secret, "variable": variable, "first": first, "base_url": s.urlOf(stream)}
	if first {
		enabled, _ := json.Marshal(append(slices.Clone(s.extensions), "lakehouse_streams")) // JSON is YAML too.
		made["yaml"] = fmt.Sprintf(streamYAML, "lakehouse_streams", "", stream.Project, stream.Source, variable) +
			fmt.Sprintf(firstStreamYAML, enabled)
		made["grpc_yaml"] = grpcYAML
	} else {
		made["yaml"] = fmt.Sprintf(streamYAML, s.streamsID, otherStreams, stream.Project, stream.Source, variable)
	}
	answer(w, made)
}

var (
	notInAVariable = regexp.MustCompile(`[^A-Z0-9]`)
	plainName      = regexp.MustCompile(`^[a-z0-9]+/[a-z0-9]+$`)
)

// variableOf names the environment variable for a new stream's secret. Streams that are made one after another
// know nothing of each other, so a name that loses something as a variable, such as shop-eu/web, gets its hash too.
func (s *Server) variableOf(stream request.Stream) string {
	name := stream.String()
	variable := "SECRET_" + notInAVariable.ReplaceAllString(strings.ToUpper(name), "_")
	isAlike := func(known request.Stream) bool { return strings.EqualFold(known.String(), name) }
	if plainName.MatchString(name) && !slices.ContainsFunc(s.streams, isAlike) {
		return variable
	}
	return fmt.Sprintf("%s_%08X", variable, crc32.ChecksumIEEE([]byte(name)))
}
