package serve

import (
	"maps"
	"slices"
)

// Patterns returns those of all the routes that a reader can ask.
func (s *Server) Patterns() []string { return slices.Sorted(maps.Keys(s.readerRoutes())) }
