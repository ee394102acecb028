package table

// Address names a file of a lake, whichever snapshot or Union it is seen through.
type Address struct{ table, key string }

// AddressOf takes one of the snapshot's files.
func (s *Snapshot) AddressOf(f File) Address {
	home, f := s.Locate(f)
	return Address{home.Name, f.Key}
}

// Gone returns a test for the files that belong to the snapshot's table, but not to the snapshot.
func (s *Snapshot) Gone() func(Address) bool {
	live := make(map[string]bool, len(s.Files))
	for _, f := range s.Files {
		live[f.Key] = true
	}
	return func(a Address) bool { return a.table == s.Name && a.key != "" && !live[a.key] }
}
