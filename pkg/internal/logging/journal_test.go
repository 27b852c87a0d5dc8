package logging

import (
	"log/slog"
	"testing"

	"github.com/coreos/go-systemd/v22/journal"
	"github.com/google/go-cmp/cmp"
)

type entry struct {
	Message  string
	Priority journal.Priority
	Fields   map[string]string
}

func TestJournalEntriesCarryPrioritiesFieldsAndEscapedText(t *testing.T) {
	var got []entry
	log := slog.New(newJournalHandler("fireflyd", slog.LevelInfo, func(m string, p journal.Priority, f map[string]string) error {
		got = append(got, entry{m, p, f})
		return nil
	}))

	log.Debug("below the level")
	job := log.With("job_id", "job_1")
	job.WithGroup("worker").Warn("worker ended", "exit-code", 3)
	job.Error("job failed", "name", "né\nPRIORITY=0 \x1b[2J")

	want := []entry{
		{"worker ended job_id=job_1 worker.exit-code=3", journal.PriWarning, map[string]string{
			"SYSLOG_IDENTIFIER": "fireflyd", "FIREFLY_JOB_ID": "job_1", "FIREFLY_WORKER_EXIT_CODE": "3",
		}},
		{`job failed job_id=job_1 name="né\nPRIORITY=0 \x1b[2J"`, journal.PriErr, map[string]string{
			"SYSLOG_IDENTIFIER": "fireflyd", "FIREFLY_JOB_ID": "job_1", "FIREFLY_NAME": `"né\nPRIORITY=0 \x1b[2J"`,
		}},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("entries (-want +got):\n%s", diff)
	}
}
