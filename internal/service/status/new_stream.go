package status

import (
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"strings"

	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/streams"
)

const (
	streamYAML = `extensions:
  %s:
    streams:
      - {project: %q, source: %q, secret: "${env:%s}"}
`
	// firstStreamYAML puts the extension in front of the receiver.
	firstStreamYAML = `receivers:
  otlp:
    protocols:
      grpc: {auth: {authenticator: lakehouse_streams}}
      http: {middlewares: [{id: lakehouse_streams}]}
service:
  extensions: [lakehouse_streams]
`
)

var notInAVariable = regexp.MustCompile(`[^A-Z0-9]`)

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
	variable := variableOf(stream)
	for _, known := range s.streams {
		if known.Project == stream.Project && known.Source == stream.Source {
			http.Error(w, "There is already a stream of this name.", http.StatusConflict)
			return
		}
		if variableOf(known) == variable { // As for shop/web-app beside shop/web.app.
			variable += fmt.Sprint("_", len(s.streams)+1)
		}
	}
	yaml := fmt.Sprintf(streamYAML, cmp.Or(s.streamsID, "lakehouse_streams"), stream.Project, stream.Source, variable)
	if s.streamsID == "" {
		yaml += firstStreamYAML
	}
	answer(w, object{
		"secret": secret, "variable": variable, "yaml": yaml, "first": s.streamsID == "", "base_url": s.urlOf(stream),
	})
}

// variableOf names the environment variable that holds a stream's secret.
func variableOf(stream request.Stream) string {
	return "SECRET_" + notInAVariable.ReplaceAllString(strings.ToUpper(stream.Project+"_"+stream.Source), "_")
}
