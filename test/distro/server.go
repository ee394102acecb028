package distro

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os/exec"
	"syscall"
	"time"
)

// Server is a program that answers HTTP.
type Server struct {
	Address string
	Command *exec.Cmd

	log   bytes.Buffer
	ended chan struct{}
}

// Serve starts `lakehouse serve`.
func Serve(lake string, flags ...string) (*Server, error) {
	address := FreeAddress()
	arguments := append([]string{"serve", lake, "--listen", address}, flags...)
	return StartServer(address, exec.Command(Program("lakehouse"), arguments...))
}

// StartServer returns once the command listens at an address, or with its output if it ends first.
func StartServer(address string, command *exec.Cmd) (*Server, error) {
	s := &Server{Address: address, Command: command, ended: make(chan struct{})}
	command.Stdout, command.Stderr = &s.log, &s.log
	if err := command.Start(); err != nil {
		return nil, err
	}
	go func() { _ = command.Wait(); close(s.ended) }()
	for !Listening(address) {
		select {
		case <-s.ended:
			return nil, fmt.Errorf("%s did not start:\n%s", command.Path, &s.log)
		case <-time.After(20 * time.Millisecond):
		}
	}
	return s, nil
}

// Stop asks the server to end, and reports if it did not end well.
func (s *Server) Stop() error {
	_ = s.Command.Process.Signal(syscall.SIGTERM)
	<-s.ended
	if !s.Command.ProcessState.Success() {
		return fmt.Errorf("%s ended with %s:\n%s", s.Command.Path, s.Command.ProcessState, &s.log)
	}
	return nil
}

// Get takes the parameters' names and values in turn. Any answer but 200 is an error.
func (s *Server) Get(path string, parameters ...any) ([]byte, error) {
	form := url.Values{}
	for i := 0; i < len(parameters); i += 2 {
		form.Add(fmt.Sprint(parameters[i]), fmt.Sprint(parameters[i+1]))
	}
	response, err := client.Get("http://" + s.Address + path + "?" + form.Encode())
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		return body, fmt.Errorf("%s %v: %s: %s", path, parameters, response.Status, body)
	}
	return body, err
}
