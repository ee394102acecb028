package expr

// Split divides a condition into two that both hold where it does. Either may be nil.
//
// The sieve has its searches for text. It leaves out most rows at little cost, and any number of goroutines may test
// rows with it. So a scan runs it first, on every core, and decodes nothing else of a row group without a match.
func Split(e Expr) (sieve, rest Expr) {
	parts, isAnd := e.(and)
	if !isAnd {
		if searches, isShared := survey(e); searches && isShared {
			return e, nil
		}
		return nil, e
	}
	var sieves, rests []Expr
	for _, part := range parts {
		sieve, rest := Split(part)
		sieves, rests = append(sieves, sieve), append(rests, rest)
	}
	return And(sieves...), And(rests...)
}

// Sieved is for a reader that judges the rows itself. It is a Hint that leaves out what the condition's sieve does.
func Sieved(e Expr) Expr {
	sieve, rest := Split(e)
	return And(sieve, Hint(rest))
}

// survey reports whether a condition has a search, and whether goroutines may share all of it.
func survey(e Expr) (searches, isShared bool) {
	switch e.(type) {
	case *search, *sieveTest:
		return true, true
	case nullTest:
		return false, true
	case and, or, not:
		isShared = true
		for _, part := range partsOf(e) {
			inPart, isPartShared := survey(part)
			searches, isShared = searches || inPart, isShared && isPartShared
		}
	}
	return searches, isShared
}

func partsOf(e Expr) []Expr {
	switch e := e.(type) {
	case and:
		return e
	case or:
		return e
	case not:
		return []Expr{e.Expr}
	}
	return nil
}

// leaves returns those of a condition by which it may rule a part of a table out.
func leaves(e Expr) []Expr {
	if !Prunes(e) {
		return nil
	}
	if h, isHint := e.(hint); isHint {
		return leaves(h.Expr)
	}
	if parts := partsOf(e); parts != nil {
		var all []Expr
		for _, part := range parts {
			all = append(all, leaves(part)...)
		}
		return all
	}
	return []Expr{e}
}
