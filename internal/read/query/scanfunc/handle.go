package scanfunc

// #include <stdlib.h>
import "C"

import (
	"runtime/cgo"
	"unsafe"
)

// lend returns a pointer that C may keep in place of a Go value, until takeBack.
func lend(value any) unsafe.Pointer {
	pointer := C.malloc(C.size_t(unsafe.Sizeof(cgo.Handle(0))))
	*(*cgo.Handle)(pointer) = cgo.NewHandle(value)
	return pointer
}

func borrow[T any](pointer unsafe.Pointer) T { return (*cgo.Handle)(pointer).Value().(T) }

func takeBack(pointer unsafe.Pointer) any {
	defer C.free(pointer)
	defer (*cgo.Handle)(pointer).Delete()
	return borrow[any](pointer)
}
