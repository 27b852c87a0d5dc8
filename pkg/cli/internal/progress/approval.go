package progress

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/render"
	"github.com/firefly-bridge/firefly/pkg/internal/retry"
)

// Request describes a request for approval in one line, with the command that shows all of it.
func Request(approval api.Approval) string {
	return fmt.Sprintf("%s: %s (decide with: firefly job approve %s)", approval.Tool, render.Summary(approval.Detail, deniedWidth), approval.JobID)
}

// PrintApproval shows a request whole.
func PrintApproval(out *render.Output, approval api.Approval) {
	out.Field("Request", approval.ID)
	out.Field("Tool", approval.Tool)
	out.Field("Reason", approval.Reason)
	out.Field("Asks for", render.Block(approval.Detail))
}

func (f *follower) lookForRequest() {
	select {
	case f.asked <- struct{}{}:
	default:
	}
}

// oversee puts each of the job's requests to the user, and takes the question back if it is answered elsewhere.
func (f *follower) oversee(ctx context.Context, jobID string) error {
	var (
		shown    string
		withdraw = func() {}
	)
	defer func() { withdraw() }()
	for f.lookForRequest(); ; {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-f.asked:
		}
		approval, err := retry.ThroughOutage(ctx, func() (api.Approval, error) { return f.client.JobApproval(ctx, jobID) })
		if api.HasCode(err, api.CodeForbidden) {
			return nil // the progress names the command, for somebody who may decide
		}
		if approval.ID == shown {
			continue
		}
		withdraw()
		if shown, withdraw = approval.ID, func() {}; err == nil {
			withdraw = f.beginQuestion(ctx, approval)
		}
	}
}

func (f *follower) beginQuestion(ctx context.Context, approval api.Approval) (withdraw func()) {
	asking, cancel := context.WithCancel(ctx)
	var asker sync.WaitGroup
	asker.Go(func() {
		f.view.setAsking(true)
		defer f.view.setAsking(false)
		PrintApproval(f.env.Err, approval)
		decide, err := f.question(asking, approval)
		if err != nil {
			f.env.Err.Linef("")
			return
		}
		if _, err := retry.ThroughOutage(ctx, func() (api.Approval, error) { return decide(ctx) }); err != nil && ctx.Err() == nil {
			f.env.Warnf("%v", err)
		}
	})
	return func() { cancel(); asker.Wait() }
}

// question asks until it has an answer, since a stray Enter must decide nothing.
func (f *follower) question(ctx context.Context, approval api.Approval) (decide func(context.Context) (api.Approval, error), _ error) {
	for {
		line, err := f.env.AskAfresh(ctx, "Approve it? [y]es, [a]lways in this job, or [n]o and a reason: ")
		if err != nil {
			return nil, err
		}
		word, reason, _ := strings.Cut(line, " ")
		switch word = strings.TrimRight(strings.ToLower(word), ",.:"); {
		case reason == "" && slices.Contains([]string{"y", "yes", "a", "always"}, word):
			return func(ctx context.Context) (api.Approval, error) {
				return f.client.ApproveJob(ctx, approval.JobID, api.ApproveRequest{ApprovalID: approval.ID, ForJob: word[0] == 'a'})
			}, nil
		case word == "n" || word == "no":
			return func(ctx context.Context) (api.Approval, error) {
				return f.client.DenyJob(ctx, approval.JobID, api.DenyRequest{ApprovalID: approval.ID, Reason: reason})
			}, nil
		}
	}
}
