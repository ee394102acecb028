package alerting

import (
	"sync"
	"time"

	"github.com/prometheus/prometheus/notifier"
	"github.com/prometheus/prometheus/rules"

	"github.com/otel-lakehouse/lakehouse/internal/telemetry/records"
)

const (
	// repeatEvery also bounds how long a notice that was lost is missed, since the notifier never tries again.
	repeatEvery = 30 * time.Second
	// validFor is how long Alertmanager keeps an alert firing with no word from a server, as during a restart.
	validFor = 10 * time.Minute
	// shortestFiring outlasts Alertmanager's usual group_wait, within which a resolved alert would page nobody.
	shortestFiring = 45 * time.Second
	// resolutions is how often an alert's end is sent. More would contradict a server that sees it fire again.
	resolutions = 3
)

// send queues alerts for every Alertmanager.
type send func(...*notifier.Alert)

// notices are what Alertmanager is being told of one rule's alerts.
type notices struct {
	mu  sync.Mutex
	all map[uint64]*notice // by the hash of the labels
}

type notice struct {
	*rules.Alert
	next time.Time // when it is to be sent
	// firesUntil is the earliest end. A rule that catches up may see an alert begin and end at one moment.
	firesUntil time.Time
	ends       time.Time // zero while the rule says that it fires
	endsSent   int
}

func newNotices() *notices { return &notices{all: map[uint64]*notice{}} }

// update takes a rule's present alerts, and all that have fired since the last call.
// If those are no news, because an earlier process saw them too, only the ones that still fire are sent as firing.
func (n *notices) update(present []*rules.Alert, fired map[uint64]*rules.Alert, areNews bool, interval time.Duration) {
	firing := map[uint64]bool{}
	for _, alert := range present {
		firing[alert.Labels.Hash()] = alert.State == rules.StateFiring
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	for key, alert := range fired {
		if areNews || firing[key] {
			n.fire(key, alert, interval)
		} else if n.all[key] == nil {
			n.all[key] = &notice{Alert: alert}
		}
	}
	for key, one := range n.all {
		if !firing[key] && one.ends.IsZero() {
			one.ends = records.Later(time.Now(), one.firesUntil)
			one.next = records.Earlier(one.next, one.ends)
		}
	}
}

// add takes the alerts that have fired before an evaluation failed. It ends none.
func (n *notices) add(fired map[uint64]*rules.Alert, interval time.Duration) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for key, alert := range fired {
		n.fire(key, alert, interval)
	}
}

func (n *notices) fire(key uint64, alert *rules.Alert, interval time.Duration) {
	if known := n.all[key]; known != nil && known.ends.IsZero() {
		known.Alert = alert
		return
	}
	n.all[key] = &notice{Alert: alert, firesUntil: time.Now().Add(min(shortestFiring, interval))}
}

// withdraw ends the alerts of a rule that is gone.
func (n *notices) withdraw(send send) {
	n.mu.Lock()
	for _, one := range n.all {
		one.ends, one.next, one.endsSent = time.Now(), time.Time{}, resolutions-1
	}
	n.mu.Unlock()
	n.sendDue(send)
}

// sendDue holds the lock while it sends, so that an older notice never overtakes a newer one.
func (n *notices) sendDue(send send) {
	n.mu.Lock()
	defer n.mu.Unlock()
	var due []*notifier.Alert
	now := time.Now()
	for key, one := range n.all {
		if now.Before(one.next) {
			continue
		}
		alert := &notifier.Alert{
			Labels: one.Labels, Annotations: one.Annotations, StartsAt: one.FiredAt, EndsAt: now.Add(validFor),
		}
		due, one.next = append(due, alert), now.Add(repeatEvery)
		switch {
		case one.ends.IsZero():
		case now.Before(one.ends):
			one.next = records.Earlier(one.next, one.ends)
		default:
			alert.EndsAt = one.ends
			if one.endsSent++; one.endsSent == resolutions {
				delete(n.all, key)
			}
		}
	}
	if len(due) > 0 {
		send(due...)
	}
}
