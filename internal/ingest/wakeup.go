package ingest

// wakeup wakes a goroutine, at once or when it next waits.
type wakeup chan struct{}

func newWakeup() wakeup { return make(wakeup, 1) }

func (w wakeup) raise() {
	select {
	case w <- struct{}{}:
	default:
	}
}

func (w wakeup) clear() {
	select {
	case <-w:
	default:
	}
}
