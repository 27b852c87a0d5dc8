// Oldclient stands for a user's program. The upgrade test builds it on each release's
// Go client and runs it against the present daemon, so it may use only what the first release had.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"iter"
	"log"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/client"
)

type options struct{ url, checkout, question, task string }

func main() {
	var opts options
	flag.StringVar(&opts.url, "url", "", "the service's HTTP origin")
	flag.StringVar(&opts.checkout, "checkout", "", "a git checkout")
	flag.StringVar(&opts.question, "question", "", "a prompt for inference")
	flag.StringVar(&opts.task, "task", "", "a prompt that has an agent change the checkout")
	flag.Parse()
	if err := run(context.Background(), opts); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, opts options) error {
	owner, err := client.DialLocal(ctx)
	if err != nil {
		return err
	}
	defer owner.Close()
	for _, step := range []func(context.Context, *client.Client, options) error{ask, runJob, land, readAll} {
		if err := step(ctx, owner, opts); err != nil {
			return err
		}
	}
	return nil
}

func ask(ctx context.Context, owner *client.Client, opts options) error {
	token, err := owner.CreateToken(ctx, api.CreateToken{Name: "app"})
	if err != nil {
		return err
	}
	app, err := client.Dial(ctx, opts.url, token.Secret)
	if err != nil {
		return err
	}
	defer app.Close()
	var streamed strings.Builder
	answer, err := app.Ask(ctx, client.Question{
		Prompt: opts.question, Profile: "codex", OnText: func(text string) { streamed.WriteString(text) },
	})
	if err != nil {
		return err
	}
	fmt.Printf("answer: %q, streamed as %q\n", answer.Text, &streamed)
	_, err = app.SubmitJob(ctx, api.SubmitJob{Prompt: opts.task})
	fmt.Println("without the scope:", codeOf(err))
	return nil
}

func runJob(ctx context.Context, c *client.Client, opts options) error {
	before, err := c.ListJobs(ctx, api.JobFilter{})
	if err != nil {
		return err
	}
	request := api.SubmitJob{Prompt: opts.task, Name: "task", Place: api.Place{Workspace: opts.checkout, Worktree: true}}
	job, err := c.SubmitJob(ctx, request, client.IdempotencyKey("task"))
	if err != nil {
		return err
	}
	repeat, err := c.SubmitJob(ctx, request, client.IdempotencyKey("task"))
	if err != nil {
		return err
	}
	if job, err = c.WaitJob(ctx, job.ID); err != nil {
		return err
	}
	if job.Result == nil {
		return fmt.Errorf("the job is %s: %w", job.State, job.Error)
	}
	fmt.Printf("job: %s, %q; the repeat is the same job: %t\n", job.State, job.Result.Text, repeat.ID == job.ID)
	return printStates(ctx, c, api.EventFilter{Subject: job.ID, After: before.EventCursor})
}

func printStates(ctx context.Context, c *client.Client, filter api.EventFilter) error {
	var states []api.JobState
	for event, err := range c.Events(ctx, filter) {
		if err != nil {
			return err
		}
		if event.Type != api.EventJobState {
			continue
		}
		var change api.JobChange
		if err := json.Unmarshal(event.Data, &change); err != nil {
			return err
		}
		if states = append(states, change.State); change.State.Ended() {
			break
		}
	}
	fmt.Println("events:", states)
	return nil
}

func land(ctx context.Context, c *client.Client, _ options) error {
	diff, err := c.JobDiff(ctx, "task")
	if err != nil {
		return err
	}
	var paths []string
	for _, file := range diff.Files {
		paths = append(paths, file.Path)
	}
	fmt.Println("diff:", paths)
	_, err = c.CleanJob(ctx, "task", api.CleanOptions{})
	fmt.Println("clean before the merge:", codeOf(err))
	merged, err := c.MergeJob(ctx, "task", api.MergeOptions{})
	if err != nil {
		return err
	}
	cleaned, err := c.CleanJob(ctx, "task", api.CleanOptions{})
	fmt.Printf("merged into %s, and cleaned %s\n", merged.Into, cleaned.Branch)
	return err
}

// readAll has the client decode each kind of record that the steps before have left.
func readAll(ctx context.Context, c *client.Client, _ options) error {
	report, verifyErr := c.VerifyAudit(ctx)
	fmt.Println("audit intact:", report.Intact)
	_, statusErr := c.Status(ctx)
	_, databaseErr := c.CheckDatabase(ctx)
	return errors.Join(verifyErr, statusErr, databaseErr,
		some(c.Jobs(ctx, api.JobFilter{All: true})), some(c.JobAttempts(ctx, "task")), some(c.JobTools(ctx, "task")),
		some(c.JobAudit(ctx, "task")), some(c.Audit(ctx, api.Page{})), some(c.Tokens(ctx)), some(c.Nodes(ctx)), some(c.Templates(ctx)))
}

func some[T any](list iter.Seq2[T, error]) error {
	items, err := client.Collect(list)
	if err == nil && len(items) == 0 {
		return fmt.Errorf("the %T is empty", items)
	}
	return err
}

func codeOf(err error) string {
	if refusal, ok := errors.AsType[*api.Error](err); ok {
		return string(refusal.Code)
	}
	return fmt.Sprint(err)
}
