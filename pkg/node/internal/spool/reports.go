package spool

import (
	"fmt"
	"path"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
)

// Report records what an adapter observed of a delivery, for the controller and
// for [Spool.Reported]. It is on disk when Report returns.
func (s *Spool) Report(deliveryID string, state api.DeliveryState, detail string) error {
	if !plainName.MatchString(deliveryID) {
		return fmt.Errorf("%q cannot name a delivery", deliveryID)
	}
	lock, err := s.lock(reportsDir)
	if err != nil {
		return err
	}
	defer lock.Close()
	earlier, err := s.queue(reportsDir)
	if err != nil {
		return err
	}
	// The controller's copy comes first, so that it never knows less than an adapter has acted on.
	report := nodeproto.Report{DeliveryID: deliveryID, State: state, Detail: detail}
	if err := s.write(path.Join(reportsDir, after(earlier, deliveryID)), report, "", durable); err != nil {
		return err
	}
	return s.write(path.Join(directDir, deliveryID), report, "", durable)
}

// Reported returns the state last given to [Spool.Report], or on_node if there was none.
func (s *Spool) Reported(deliveryID string) (api.DeliveryState, error) {
	report := nodeproto.Report{State: api.DeliveryOnNode}
	_, err := s.read(path.Join(directDir, deliveryID), &report)
	return report.State, unlessMissing(err)
}

// reports returns up to limit of the observations that the controller has yet to commit.
func (s *Spool) reports(limit int) ([]nodeproto.Report, error) {
	names, err := s.queue(reportsDir)
	if err != nil {
		return nil, err
	}
	var reports []nodeproto.Report
	for _, name := range names[:min(limit, len(names))] {
		var report nodeproto.Report
		if _, err := s.read(path.Join(reportsDir, name), &report); err != nil {
			return nil, err
		}
		report.File = name
		reports = append(reports, report)
	}
	notes, err := s.names(outboxDir)
	for _, name := range notes {
		if id, ok := strings.CutPrefix(name, readNote); ok && plainName.MatchString(id) && len(reports) < limit {
			reports = append(reports, nodeproto.Report{File: name, DeliveryID: id, State: api.DeliveryRead})
		}
	}
	return reports, err
}

// settleReport forgets a report that the controller has committed.
func (s *Spool) settleReport(report nodeproto.Report) error {
	if report.State == api.DeliveryRead || report.State == api.DeliveryIncluded {
		if err := s.shelve(report.DeliveryID); err != nil {
			return err
		}
	}
	if orderedName.MatchString(report.File) {
		return unlessMissing(s.root.Remove(path.Join(reportsDir, report.File)))
	}
	if !plainName.MatchString(report.DeliveryID) {
		return fmt.Errorf("%q cannot name a delivery", report.DeliveryID)
	}
	return s.root.RemoveAll(path.Join(outboxDir, readNote+report.DeliveryID))
}
