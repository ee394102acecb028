package service

import (
	"errors"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/component/componentstatus"

	"github.com/otel-lakehouse/lakehouse/internal/ingest"
)

// ReportTo sends the service's health to a host from now on.
func (s *Service) ReportTo(host component.Host) {
	s.mu.Lock()
	s.hosts = append(s.hosts, host)
	s.mu.Unlock()
	s.reportHealth()
}

func (s *Service) reportHealth() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.hosts) == 0 {
		return
	}
	err := faultsOf(s.Engine.Status())
	// A fatal error ends the whole collector, which a lake that may drop must not do to its pipeline.
	if errors.Is(err, ingest.ErrJournalCopied) && !s.Settings.MayDrop() {
		// The collector takes one fatal error, and blocks whoever reports another.
		componentstatus.ReportStatus(s.hosts[0], componentstatus.NewFatalErrorEvent(err))
		s.hosts = nil
		return
	}
	event := componentstatus.NewEvent(componentstatus.StatusOK)
	if err != nil {
		event = componentstatus.NewRecoverableErrorEvent(err)
	}
	for _, host := range s.hosts {
		componentstatus.ReportStatus(host, event)
	}
}

func faultsOf(status ingest.Status) error {
	var f faults
	if status.Refusing {
		f = append(f, errors.New("the lake cannot take requests"))
	}
	for _, t := range status.Tables {
		f.add("table "+t.Name, t.Err)
	}
	return errors.Join(f...)
}
