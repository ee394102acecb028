// Package hosts tells whether a request names the server that it has reached.
// A web site can point a name of its own at any address (DNS rebinding), and a browser then lets it read the answers.
package hosts

import (
	"net"
	"net/url"
	"os"
	"slices"
	"strings"
)

// OnLoopback reports whether only this machine can reach an address such as "localhost:80".
func OnLoopback(listening string) bool {
	host, _, _ := net.SplitHostPort(listening)
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}

// Known reports whether a Host header fits a server that listens at an address, and also goes by some names.
func Known(header, listening string, names []string) bool {
	host := (&url.URL{Host: header}).Hostname()
	address := net.ParseIP(host)
	if address != nil && (address.IsLoopback() || !OnLoopback(listening)) {
		return true
	}
	own, _, _ := net.SplitHostPort(listening)
	known := append([]string{"localhost", own}, names...)
	if !OnLoopback(listening) {
		machine, _ := os.Hostname()
		known = append(known, machine)
	}
	return host != "" && slices.ContainsFunc(known, func(name string) bool { return strings.EqualFold(name, host) })
}
