package ingest

// headway tells a table that is getting somewhere from one that keeps starting over, and doing the same work again.
type headway struct {
	count int // rises only with new work
	// steps counts the pieces of work since the last start or commit, and mostSteps is its record since that commit.
	steps, mostSteps int
}

func (h *headway) step() {
	h.steps++
	if h.steps > h.mostSteps {
		h.mostSteps = h.steps
		h.count++
	}
}

// arrived notes something that no starting over undoes.
func (h *headway) arrived() { *h = headway{count: h.count + 1} }
