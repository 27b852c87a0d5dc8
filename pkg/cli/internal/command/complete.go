package command

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/render"
	"github.com/firefly-bridge/firefly/pkg/client"
)

// completionTimeout keeps a stuck service from freezing the user's shell.
const completionTimeout = 3 * time.Second

// Candidate is a word that the shell may offer.
type Candidate struct {
	Word, Description string
}

// Complete offers the words that list gets from the service, and none if that fails.
func (e *Env) Complete(list func(context.Context, *client.Client) ([]Candidate, error)) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		const directive = cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
		ctx, cancel := context.WithTimeout(cmd.Context(), completionTimeout)
		defer cancel()
		c, err := e.Connect(ctx)
		if err != nil {
			return nil, directive
		}
		candidates, err := list(ctx, c)
		if err != nil {
			return nil, directive
		}
		var offered []cobra.Completion
		for _, candidate := range candidates {
			word := candidate.Word
			if word != "" && word == render.Line(word) && strings.HasPrefix(word, typed) && !slices.Contains(args, word) {
				offered = append(offered, cobra.CompletionWithDesc(word, render.Summary(candidate.Description, 60)))
			}
		}
		return offered, directive
	}
}

// FirstArg applies complete to a command's first argument alone.
func FirstArg(complete cobra.CompletionFunc) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return complete(cmd, args, typed)
	}
}

// CompleteFlag sets how the value of one of cmd's flags is completed.
func CompleteFlag(cmd *cobra.Command, name string, complete cobra.CompletionFunc) {
	if err := cmd.RegisterFlagCompletionFunc(name, complete); err != nil {
		panic(err) // the flag's name is misspelled in the source
	}
}

// CompleteProfiles offers the names of the profiles.
func (e *Env) CompleteProfiles() cobra.CompletionFunc {
	return e.Complete(func(ctx context.Context, c *client.Client) ([]Candidate, error) {
		status, err := c.Status(ctx)
		var candidates []Candidate
		for _, profile := range status.Profiles {
			candidates = append(candidates, Candidate{profile.Name, profile.Provider + " " + profile.Model})
		}
		return candidates, err
	})
}

// CompleteJobs offers the newest jobs for which keep is true, by name and by ID. A nil keep offers all.
func (e *Env) CompleteJobs(keep func(api.Job) bool) cobra.CompletionFunc {
	return e.Complete(func(ctx context.Context, c *client.Client) ([]Candidate, error) {
		jobs, err := c.ListJobs(ctx, api.JobFilter{Page: api.Page{Limit: 200}})
		var candidates []Candidate
		for _, job := range jobs.Data {
			if keep == nil || keep(job) {
				about := string(job.State) + ": " + job.Prompt
				candidates = append(candidates, Candidate{job.Name, about}, Candidate{job.ID, about})
			}
		}
		return candidates, err
	})
}

// CompleteNodes offers the names of the nodes.
func (e *Env) CompleteNodes() cobra.CompletionFunc {
	return e.Complete(func(ctx context.Context, c *client.Client) ([]Candidate, error) {
		var candidates []Candidate
		for node, err := range c.Nodes(ctx) {
			if err != nil {
				return nil, err
			}
			candidates = append(candidates, Candidate{node.Name, string(node.State)})
		}
		return candidates, nil
	})
}
