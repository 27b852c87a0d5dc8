package api

import "time"

// DatabaseReport is the outcome of checking the service's database.
type DatabaseReport struct {
	Path string `json:"path"`
	// Bytes is the size of the data, and FreeBytes the room left on its file system.
	Bytes     int64 `json:"bytes"`
	FreeBytes int64 `json:"free_bytes"`
	// Problem is the first damage that SQLite found. It is empty if there is none.
	Problem string `json:"problem,omitempty"`
}

// Omission says why a job's prompt, result and tool output are not stored.
type Omission string

// The reasons for an omission.
const (
	// OmittedPruned means that the owner has deleted them.
	OmittedPruned Omission = "pruned"
	// OmittedUnrecorded means that the job's profile records only metadata.
	OmittedUnrecorded Omission = "unrecorded"
)

// PruneOptions ask for the content of old work to be deleted.
type PruneOptions struct {
	Before time.Time `json:"before" doc:"Prune the jobs and workflow runs that ended before this time."`
	DryRun bool      `json:"dry_run,omitempty" doc:"Only count what would be deleted."`
}

// PruneReport counts what a prune deleted the content of, and what that freed.
type PruneReport struct {
	Before    time.Time `json:"before"`
	Jobs      int64     `json:"jobs"`
	Workflows int64     `json:"workflows"`
	// Payloads leaves out those that newer work shares.
	Payloads int64 `json:"payloads"`
	// FreedBytes is what the database shrank by or, in a dry run, the size of the payloads.
	FreedBytes int64 `json:"freed_bytes"`
	// Sessions counts the CLIs' own records of the pruned jobs.
	Sessions int64 `json:"sessions"`
	// DryRun says that nothing was deleted.
	DryRun bool `json:"dry_run,omitempty"`
	// Warnings name the nodes that have sessions yet to delete, and why.
	Warnings []string `json:"warnings,omitempty"`
}

// BackupReport describes a copy of the database.
type BackupReport struct {
	Path  string `json:"path"`
	Bytes int64  `json:"bytes"`
	// Format is the version of the database's format.
	Format int64 `json:"format"`
}

// RestoreReport is the outcome of putting a backup in the database's place.
type RestoreReport struct {
	// Replaced is where the database that was there has been kept, if there was one.
	Replaced     string `json:"replaced,omitempty"`
	AuditEntries int64  `json:"audit_entries"`
	// Interrupted counts the jobs that were running when the backup was taken.
	Interrupted int `json:"interrupted"`
	// SchedulerPaused says that the backup held waiting jobs, which may have run since.
	SchedulerPaused bool `json:"scheduler_paused"`
}
