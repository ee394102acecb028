// Package distro runs the built programs as a user would, for the demo, the
// benchmark and the end-to-end tests.
package distro

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
)

// Settings is a part of a collector's config.
type Settings = map[string]any

// Program returns the path of a program that `make build` made, looking upwards from the working folder.
func Program(name string) string {
	dir, _ := os.Getwd()
	for {
		_, err := os.Stat(filepath.Join(dir, "builder-config.yaml"))
		if err == nil || filepath.Dir(dir) == dir {
			return filepath.Join(dir, "bin", name)
		}
		dir = filepath.Dir(dir)
	}
}

// FreeAddress returns a loopback address to listen on. It leaves a closed connection there, so that for a minute
// the kernel gives the port to nobody who does not ask for it.
func FreeAddress() string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		panic(err)
	}
	defer listener.Close()
	client, err := net.Dial("tcp", listener.Addr().String())
	if err != nil {
		panic(err)
	}
	defer client.Close()
	accepted, err := listener.Accept()
	if err != nil {
		panic(err)
	}
	_ = accepted.Close() // The side that closes first keeps its port.
	return listener.Addr().String()
}

// Listening reports whether something accepts connections at an address.
func Listening(address string) bool {
	connection, err := net.Dial("tcp", address)
	return err == nil && connection.Close() == nil
}

// Collector is otelcol-lakehouse with a config. It can be started again after it has ended.
type Collector struct {
	// Config may be changed before a start.
	Config Settings
	// Flags are added to its command line.
	Flags []string
	// Program is the path of the distro. It may be changed before a start too.
	Program string
	// HTTP and GRPC are the addresses of its OTLP receiver.
	HTTP, GRPC string
	Command    *exec.Cmd

	dir   string
	ended chan struct{}
}

// New returns a collector that sends all it receives to one exporter, and keeps its config and log in a folder.
func New(dir, exporter string, settings Settings) *Collector {
	c := &Collector{
		Config: Settings{}, Program: Program("otelcol-lakehouse"), HTTP: FreeAddress(), GRPC: FreeAddress(), dir: dir,
	}
	c.Set(c.HTTP, "receivers", "otlp", "protocols", "http", "endpoint")
	c.Set(c.GRPC, "receivers", "otlp", "protocols", "grpc", "endpoint")
	c.Set(settings, "exporters", exporter)
	c.Set("none", "service", "telemetry", "metrics", "level")
	for _, signal := range request.Signals {
		pipeline := Settings{"receivers": []string{"otlp"}, "exporters": []string{exporter}}
		c.Set(pipeline, "service", "pipelines", signal.String())
	}
	return c
}

// Set changes the setting at the end of a path of keys.
func (c *Collector) Set(value any, path ...string) {
	at := c.Config
	for _, key := range path[:len(path)-1] {
		if at[key] == nil {
			at[key] = Settings{}
		}
		at = at[key].(Settings)
	}
	at[path[len(path)-1]] = value
}

// ServeMetrics turns the collector's own metrics on, and returns their URL.
func (c *Collector) ServeMetrics() string {
	address, _ := net.ResolveTCPAddr("tcp", FreeAddress())
	prometheus := Settings{
		"host": "127.0.0.1", "port": address.Port,
		"without_units": true, "without_type_suffix": true, "without_scope_info": true,
	}
	reader := Settings{"pull": Settings{"exporter": Settings{"prometheus": prometheus}}}
	c.Set(Settings{"readers": []any{reader}}, "service", "telemetry", "metrics")
	return "http://" + address.String() + "/metrics"
}

// ConfigFile is where Start writes the config.
func (c *Collector) ConfigFile() string { return filepath.Join(c.dir, "collector.yaml") }

// Start returns once the collector listens, or with its log if it ends first.
func (c *Collector) Start() error {
	config, _ := json.MarshalIndent(c.Config, "", "  ")
	if err := errors.Join(os.MkdirAll(c.dir, 0o755), os.WriteFile(c.ConfigFile(), config, 0o600)); err != nil {
		return err
	}
	log, err := os.OpenFile(filepath.Join(c.dir, "collector.log"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	command := exec.Command(c.Program, append([]string{"--config", c.ConfigFile()}, c.Flags...)...)
	command.Stdout, command.Stderr = log, log
	if err := command.Start(); err != nil {
		return fmt.Errorf("%w; run make build first", err)
	}
	ended := make(chan struct{})
	c.Command, c.ended = command, ended
	go func() { _ = command.Wait(); close(ended) }()
	for !Listening(c.HTTP) {
		select {
		case <-ended:
			return errors.New("the collector did not start:\n" + c.Log())
		case <-time.After(20 * time.Millisecond):
		}
	}
	return nil
}

// Stop asks the collector to end, and reports if it did not end well.
func (c *Collector) Stop() error {
	_ = c.Command.Process.Signal(syscall.SIGTERM)
	<-c.ended
	// The collector's core catches the signal only a moment after its receivers listen. Until then, that is a kill.
	if c.Command.ProcessState.Sys().(syscall.WaitStatus).Signal() == syscall.SIGTERM {
		if err := c.Start(); err != nil {
			return err
		}
		return c.Stop()
	}
	if !c.Command.ProcessState.Success() {
		return fmt.Errorf("the collector ended with %s:\n%s", c.Command.ProcessState, c.Log())
	}
	return nil
}

// Kill ends the collector at once, if it runs.
func (c *Collector) Kill() {
	if c.Command != nil {
		_ = c.Command.Process.Kill()
		<-c.ended
	}
}

// Log returns the end of what the collector has written.
func (c *Collector) Log() string {
	log, _ := os.ReadFile(filepath.Join(c.dir, "collector.log"))
	return string(log[max(len(log)-20_000, 0):])
}

var client = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 256}, Timeout: time.Minute}

// Post sends protobuf to a path of the HTTP receiver. Any answer but 200 is an error.
func (c *Collector) Post(path string, body []byte) error { return post("http://"+c.HTTP+path, body) }

func post(url string, body []byte) error {
	response, err := client.Post(url, "application/x-protobuf", bytes.NewReader(body))
	if err != nil {
		return err
	}
	defer response.Body.Close()
	answer, _ := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: %q", response.Status, answer)
	}
	return nil
}

// Send posts a request.
func (c *Collector) Send(r *request.Request) error { return Send("http://"+c.HTTP, r) }

// Send posts a request to any OTLP receiver.
func Send(url string, r *request.Request) error {
	body, _ := r.Proto()
	return post(url+"/v1/"+r.Signal.String(), body)
}

// NumberedLogs returns ten logs whose bodies are name/0, name/1 and so on, so that a test can count them by id.
func NumberedLogs(name string) *request.Request {
	r := request.New(request.Logs)
	at := r.AppendScope("", "")
	at.Resource.Attributes().PutStr("service.name", "shop")
	for i := range 10 {
		at.AppendEmpty()
		at.Log.Body().SetStr(fmt.Sprint(name, "/", i))
	}
	return r
}
