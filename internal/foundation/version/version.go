// Package version tells which release of Lakehouse is running.
package version

import (
	"runtime/debug"
	"sync"
)

const modulePath = "github.com/otel-lakehouse/lakehouse"

// stamp is set by the Makefile, through the linker.
var stamp string

// String returns the release: the stamped one, else the Go module's, else "dev".
var String = sync.OnceValue(func() string {
	if stamp != "" {
		return stamp
	}
	if build, ok := debug.ReadBuildInfo(); ok {
		for _, module := range append(build.Deps, &build.Main) {
			if module.Path == modulePath && module.Replace == nil && module.Version != "(devel)" {
				return module.Version
			}
		}
	}
	return "dev"
})
