package job

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/command"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/progress"
	"github.com/firefly-bridge/firefly/pkg/client"
)

// A job is named after the first few words of its line.
const nameWords, nameRunes = 4, 40

// jobsOf makes a request of each line that is not blank. The shared request's prompt comes before the line.
func jobsOf(shared api.SubmitJob, list string) (requests []api.SubmitJob) {
	taken := map[string]int{}
	for line := range strings.Lines(list) {
		if line = strings.TrimSpace(line); line == "" {
			continue
		}
		request := shared
		request.Prompt, request.Title = strings.TrimSpace(shared.Prompt+"\n\n"+line), fmt.Sprintf("%.200s", line)
		words := strings.FieldsFunc(strings.ToLower(line), func(r rune) bool { return !unicode.In(r, unicode.Letter, unicode.Mark, unicode.Digit) })
		request.Name = cmp.Or(shared.Name, fmt.Sprintf("%.*s", nameRunes, strings.Join(words[:min(len(words), nameWords)], "-")), "task")
		if taken[request.Name]++; taken[request.Name] > 1 || shared.Name != "" {
			request.Name += "-" + strconv.Itoa(taken[request.Name])
		}
		requests = append(requests, request)
	}
	return requests
}

func submitEach(ctx context.Context, env *command.Env, opts submitOptions, shared api.SubmitJob) error {
	file, list, err := env.ReadText(ctx, opts.Each)
	if err != nil {
		return err
	}
	requests := jobsOf(shared, list)
	if len(requests) == 0 {
		return command.Usagef("%s has no tasks; write one on each line", file)
	}
	c, err := env.Connect(ctx)
	if err != nil {
		return err
	}
	var ids []string
	warned := map[string]bool{}
	for i, request := range requests {
		key := opts.IdempotencyKey
		if key != "" {
			key += "/" + strconv.Itoa(i+1)
		}
		job, err := c.SubmitJob(ctx, request, client.IdempotencyKey(key))
		if err != nil && i > 0 {
			return fmt.Errorf("the first %d tasks of %s are queued, and the rest are not, from %.60q on: %w", i, file, request.Title, err)
		} else if err != nil {
			return err
		}
		ids = append(ids, job.ID)
		if err := announce(env, opts.startOptions, job, warned); err != nil {
			return err
		}
	}
	command.WarnOfLinger(ctx, env)
	rejoin := "firefly job wait " + strings.Join(ids, " ")
	if shared.Group != "" {
		rejoin = "firefly job wait --group " + shared.Group
	}
	if !opts.Wait {
		env.Hintf("Follow them with: %s", rejoin)
		return nil
	}
	rows, err := progress.Board(ctx, env, c, ids, progress.LookAtJob)
	if err != nil {
		return progress.Detached(env, err, rejoin)
	}
	return progress.Conclude(env, env.Err, rows, opts.JSON)
}

// announce prints a new job, and those of its warnings that no earlier one had.
func announce(env *command.Env, opts startOptions, job api.Job, warned map[string]bool) error {
	for _, warning := range job.Warnings {
		if !warned[warning] {
			warned[warning] = true
			env.Warnf("%s", warning)
		}
	}
	switch {
	case !opts.JSON:
		env.Out.Linef("%s", job.ID)
	case !opts.Wait:
		return env.Out.JSON(job)
	}
	return nil
}
