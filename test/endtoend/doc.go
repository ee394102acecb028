// Package endtoend holds the tests that drive the built programs. Run `make build` first.
package endtoend
