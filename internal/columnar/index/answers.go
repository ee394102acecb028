package index

// Answers are what an index has told of some terms. The zero Answers know nothing.
type Answers struct {
	Layout *Layout
	// holders has, for each term that was looked up, whether each group may hold it in each list of columns.
	holders map[Term][][2]bool
}

// Knows reports whether a term has been looked up.
func (a *Answers) Knows(t Term) bool { return a.holders[t] != nil }

// Learn looks a term up in its page.
func (a *Answers) Learn(t Term, page []byte) {
	if a.holders == nil {
		a.holders = map[Term][][2]bool{}
	}
	a.holders[t] = a.Layout.holders(page, t)
}

// Lacks returns the test of whether a group's column is known to lack a term, or nil if the index cannot tell.
// An inline index is asked as the need arises.
func (a *Answers) Lacks(group int, column string) func(Term) bool {
	if !a.Layout.Covers(column) {
		return nil
	}
	in, _ := a.Layout.listOf(column)
	return func(t Term) bool {
		if a.Layout.Inline != nil && !a.Knows(t) {
			a.Learn(t, a.Layout.Inline[a.Layout.PageOf(t):][:a.Layout.PageSize])
		}
		return a.Knows(t) && !a.holders[t][group][in]
	}
}
