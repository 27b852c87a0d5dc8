package client_test

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/client"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// Queue an agent job in a private folder, wait for it, and send a follow-up.
func Example() {
	ctx := context.Background()
	c := must(client.DialLocal(ctx))
	defer c.Close()

	job := must(c.SubmitJob(ctx, api.SubmitJob{Prompt: "Write a haiku to haiku.txt"}))
	job = must(c.WaitJob(ctx, job.ID))
	fmt.Println("turn", job.Turn, job.State)

	must(c.SendJobMessage(ctx, job.ID, api.SendJobMessage{Prompt: "Make it about fireflies"}))
	job = must(c.WaitJob(ctx, job.ID))
	fmt.Println("turn", job.Turn, job.State)
	// Output:
	// turn 1 succeeded
	// turn 2 succeeded
}

// A list gives the cursor from which no later change is missed.
func ExampleClient_Events() {
	ctx := context.Background()
	c := must(client.DialLocal(ctx))
	defer c.Close()

	before := must(c.ListJobs(ctx, api.JobFilter{}))
	job := must(c.SubmitJob(ctx, api.SubmitJob{Prompt: "Name a colour", Execution: api.ExecutionInference}))

	for event, err := range c.Events(ctx, api.EventFilter{After: before.EventCursor, Subject: job.ID}) {
		if must(event, err).Type != api.EventJobState {
			continue
		}
		var change api.JobChange
		if err := json.Unmarshal(event.Data, &change); err != nil {
			panic(err)
		}
		fmt.Println(change.State)
		if change.State.Ended() {
			break
		}
	}
	// Output:
	// queued
	// running
	// succeeded
}

// With a key, a program that is unsure whether its request arrived can send it again.
func ExampleIdempotencyKey() {
	ctx := context.Background()
	c := must(client.DialLocal(ctx))
	defer c.Close()

	key := client.IdempotencyKey("nightly-report")
	request := api.SubmitJob{Prompt: "Summarise the day", Execution: api.ExecutionInference}
	first := must(c.SubmitJob(ctx, request, key))
	again := must(c.SubmitJob(ctx, request, key))
	fmt.Println("same job:", first.ID == again.ID)

	request.Prompt = "Summarise the week"
	_, err := c.SubmitJob(ctx, request, key)
	fmt.Println(api.AsError(err).Code)
	// Output:
	// same job: true
	// idempotency_conflict
}

// Over TCP, a client has only the authority of its token.
func ExampleDial() {
	ctx := context.Background()
	owner := must(client.DialLocal(ctx))
	defer owner.Close()
	address := must(owner.Status(ctx)).URLs[0]
	token := must(owner.CreateToken(ctx, api.CreateToken{Name: "dashboard", Scopes: []api.Scope{api.ScopeJobsRead}}))

	c := must(client.Dial(ctx, address, token.Secret))
	defer c.Close()
	fmt.Println("own jobs:", len(must(client.Collect(c.Jobs(ctx, api.JobFilter{})))))
	_, err := c.SubmitJob(ctx, api.SubmitJob{Prompt: "Tidy up"})
	fmt.Println("forbidden:", api.HasCode(err, api.CodeForbidden))
	// Output:
	// own jobs: 0
	// forbidden: true
}
