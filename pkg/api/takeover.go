package api

import "time"

// PauseTakeOver holds a job that was running when a person took it over.
const PauseTakeOver PauseReason = "take_over"

// EventJobTakeOver carries a [TakeOver] when it begins and when its terminal opens, and null when it has ended.
const EventJobTakeOver EventType = "job.take_over"

// TakeOver is a person's hold on a job, whose session is then open in the CLI's own interface.
type TakeOver struct {
	JobID string `json:"job_id"`
	// TerminalID is the terminal to attach to, once Open is set.
	TerminalID string    `json:"terminal_id"`
	Open       bool      `json:"open"`
	By         string    `json:"by"`
	Since      time.Time `json:"since"`
}
