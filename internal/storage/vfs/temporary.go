package vfs

import "os"

// Temporary is a file in the system's temporary folder that not even a kill leaves behind, except on Windows.
// No erasure would reach the records in it.
type Temporary struct{ *os.File }

// NewTemporary makes one. Its purpose, such as "sort", is part of the name that its errors give.
func NewTemporary(purpose string) (*Temporary, error) {
	file, err := os.CreateTemp("", "lakehouse-"+purpose+"-")
	if err != nil {
		return nil, err
	}
	_ = os.Remove(file.Name()) // Windows allows it only after the close.
	return &Temporary{file}, nil
}

// Discard closes the file, and gives its space back.
func (t *Temporary) Discard() {
	_ = t.Close()
	_ = os.Remove(t.Name())
}
