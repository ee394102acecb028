package simulation

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/otel-lakehouse/lakehouse/internal/ingest"
	"github.com/otel-lakehouse/lakehouse/internal/telemetry/request"
)

// door is a running collector, as senders see it.
type door struct {
	*process
	engine  *ingest.Engine
	stamper *request.Stamper
	inUse   sync.WaitGroup
}

func (w *world) openDoor(p *process, engine *ingest.Engine) *door {
	d := &door{process: p, engine: engine, stamper: request.NewStamper(p.ctx)}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.doors = append(w.doors, d)
	return d
}

// closeDoor waits for the requests that are under way, as a receiver does.
func (w *world) closeDoor(d *door) {
	w.mu.Lock()
	w.doors = slices.DeleteFunc(w.doors, func(other *door) bool { return other == d })
	w.mu.Unlock()
	d.inUse.Wait()
	d.Yield("closed")
}

// enter returns the door of a collector that is alive, or nil. That is the usual one, unless any will do.
func (w *world) enter(d *dice, usual *door, anyWillDo bool) *door {
	w.mu.Lock()
	defer w.mu.Unlock()
	open := slices.DeleteFunc(slices.Clone(w.doors), func(other *door) bool {
		return other.dead() || other != usual && !anyWillDo
	})
	if len(open) == 0 {
		return nil
	}
	chosen := pick(d, open...)
	chosen.inUse.Add(1)
	return chosen
}

// mayResend is false without deduplication, where a resend would be stored twice.
func (w *world) mayResend() bool { return *w.config.Deduplicate > 0 }

// mayResendAnywhere is false for an archive, which has no log in which to find another collector's copy.
func (w *world) mayResendAnywhere() bool { return w.mayResend() && w.config.Format == "delta" }

// toResendAfterRestart returns the requests that were not acknowledged, if a journal or a log remembers them.
func (w *world) toResendAfterRestart(all []*sentRequest) []*sentRequest {
	if !w.mayResend() || w.config.AwaitsCommit() && !w.mayResendAnywhere() {
		return nil
	}
	return slices.DeleteFunc(all, func(sent *sentRequest) bool { return sent.acknowledged })
}

func (w *world) sendAll(usual *door, all []*sentRequest) {
	var senders sync.WaitGroup
	for _, sent := range all {
		senders.Go(func() { w.send(usual, sent) })
	}
	senders.Wait()
	w.awaitTurn(usual.name+"sent", 5*time.Millisecond)
}

// send sends a request again after an error, a time-out or a crash, and once after a success, whose answer may be lost.
func (w *world) send(usual *door, sent *sentRequest) {
	d := newDice(w.seed, usual.name+sent.name)
	for attempt := range 4 {
		isResend := attempt > 0 && w.mayResendAnywhere()
		longestPause := 5 * time.Millisecond
		if isResend {
			longestPause = pick(d, longestPause, time.Second, 20*time.Minute)
		}
		if isResend && sent.Message.Exists() {
			longestPause = pick(d, longestPause, 4*time.Hour)
		}
		w.awaitTurn(sent.name, longestPause)
		through := w.enter(d, usual, isResend)
		if through == nil {
			return
		}
		wasAcknowledged := sent.acknowledged
		isAccepted := through.offer(d, sent)
		through.inUse.Done()
		sent.acknowledged = sent.acknowledged || isAccepted
		if wasAcknowledged && isAccepted || !w.mayResend() {
			return
		}
	}
}

// diskDelays is the most that faults delay a request between its stamp and the journal.
const diskDelays = 10 * time.Minute

// redeliveryWindow is within the week for which a table remembers a broker's offsets.
const redeliveryWindow = 6 * 24 * time.Hour

// offer reports whether the collector has accepted a request. It sends none too late, by the collectors' clocks.
func (c *door) offer(d *dice, sent *sentRequest) bool {
	envelope := c.stamper.Stamp()
	window := *c.world.config.Deduplicate
	if sent.Message.Exists() && c.world.mayResendAnywhere() {
		window = max(window, redeliveryWindow)
	}
	isTooLate := func(earlier time.Time) bool { return envelope.Time.Sub(earlier).Abs() >= window-diskDelays }
	if slices.ContainsFunc(sent.stamps, isTooLate) {
		return false
	}
	sent.Envelope, sent.stamps = envelope, append(sent.stamps, envelope.Time)
	// The shortest time-out ends about as often before the journal's sync as after it.
	patience := 1 + d.duration(pick(d, 20*time.Millisecond, time.Minute, 4*time.Hour, 4*time.Hour))
	ctx, cancel := context.WithTimeout(c.ctx, patience)
	defer cancel()
	err := c.engine.Accept(ctx, sent.Request)
	if !errors.Is(err, context.DeadlineExceeded) {
		c.explain("accept", err)
	}
	return err == nil
}
