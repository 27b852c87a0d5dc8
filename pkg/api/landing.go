package api

// LandingState is how far work has come on its way to a branch.
type LandingState string

// The states of a landing.
const (
	// LandingPending is work that will queue once it has succeeded.
	LandingPending LandingState = "pending"
	LandingQueued  LandingState = "queued"
	LandingTesting LandingState = "testing"
	// LandingWaiting has passed, and waits for the checkout that has the branch.
	LandingWaiting LandingState = "waiting"
	// LandingRepairing has gone back to its agent.
	LandingRepairing LandingState = "repairing"
	// LandingReview has been repaired, and waits for a person to land it again.
	LandingReview LandingState = "review"
	LandingLanded LandingState = "landed"
	LandingFailed LandingState = "failed"
)

// InQueue reports whether the work is in its branch's queue, where it moves on by itself.
func (s LandingState) InQueue() bool {
	return s == LandingQueued || s == LandingTesting || s == LandingWaiting
}

// EventLandingState carries a [Landing]. Its subject is the ID of the job, the run or the agent.
const EventLandingState EventType = "landing.state"

// Landing is the latest try at putting work on a branch.
type Landing struct {
	State  LandingState `json:"state"`
	Branch string       `json:"branch"`
	// Commit is the work's own on the branch, once it has landed.
	Commit string `json:"commit,omitempty"`
	// Code and Message say why the work waits, is being repaired or stays out. After it has
	// landed, Message is a warning.
	Code    Code   `json:"code,omitempty"`
	Message string `json:"message,omitempty"`
}

// LandOptions say how work is to land.
type LandOptions struct {
	Message  string `json:"message,omitempty" maxLength:"65536" doc:"The commit's message. Default: the task as its subject, and the answer as its body."`
	NoSquash bool   `json:"no_squash,omitempty" doc:"Keep the work's own commits, and land a merge commit."`
	Repair   bool   `json:"repair,omitempty" doc:"After a repair, queue again without a review."`
	Withdraw bool   `json:"withdraw,omitempty" doc:"Take the work out of the queue instead."`
}

// QueuedWork is a job, a workflow run or an agent in a branch's queue.
type QueuedWork struct {
	ID       string  `json:"id"`
	Name     string  `json:"name"`
	Node     string  `json:"node"`
	Checkout string  `json:"checkout"`
	Landing  Landing `json:"landing"`
}

// PullRequest is one for a job's branch.
type PullRequest struct {
	URL string `json:"url"`
	// Commit is what was pushed. Existed says that the branch had this pull request already.
	Commit  string `json:"commit"`
	Existed bool   `json:"existed,omitempty"`
}
