package ops

import (
	"context"
	"net/http"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/auth"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/workflow"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/workflow/template"
)

func (o *Ops) templateOperations() []Operation {
	owner, readers := scopes(api.ScopeOwner), scopes(api.ScopeWorkflowsRead, api.ScopeWorkflowsRun)
	return []Operation{
		define(Operation{
			Name: "template_save", Route: "POST /templates", Status: http.StatusCreated, Scopes: owner, Effect: Sets, Tool: true,
			Summary: "Check a workflow template and store it, replacing any of the same name",
		}, o.saveTemplate),
		define(Operation{
			Name: "template_list", Route: "GET /templates", Scopes: readers, Effect: Reads, Tool: true,
			Summary: "List workflow templates, with their steps and inputs",
		}, o.listTemplates),
		define(Operation{
			Name: "template_get", Route: "GET /templates/{name}", Scopes: readers, Effect: Reads, Tool: true,
			Summary: "Show a workflow template, with its prompts",
		}, func(ctx context.Context, in templateRef) (api.Template, error) { return o.template(ctx, in.Name) }),
		define(Operation{
			Name: "template_remove", Route: "DELETE /templates/{name}", Scopes: owner, Effect: Destroys, Tool: true,
			Summary: "Delete a saved workflow template; runs that have started go on",
		}, o.removeTemplate),
	}
}

type templateRef struct {
	Name string `path:"name" json:"name" doc:"The template's name."`
}

type saveTemplateInput struct {
	Keyed
	Body api.SaveTemplate
}

func (o *Ops) saveTemplate(ctx context.Context, in saveTemplateInput) (api.Template, error) {
	parsed, err := template.Parse(in.Body, o.templateRules())
	if err != nil {
		return api.Template{}, err
	}
	key, err := in.key(ctx, "template_save", in.Body)
	if err != nil {
		return api.Template{}, err
	}
	actor := auth.Caller(ctx).ID
	return store.Change(ctx, o.deps.Store, func(ctx context.Context, tx *store.Tx) (api.Template, error) {
		name, err := key.Once(ctx, tx, func() (string, error) { return parsed.Name, workflow.SaveTemplate(ctx, tx, parsed, actor) })
		if err != nil {
			return api.Template{}, err
		}
		return workflow.Template(ctx, tx, name)
	})
}

func (o *Ops) templateRules() template.Rules {
	return template.Rules{MaxSteps: o.Limits().WorkflowSteps, MaxItems: o.Limits().WorkflowItems, CheckProfile: o.checkProfileName}
}

// checkProfileName catches a misspelt name, but lets a template be saved before its CLI is installed.
func (o *Ops) checkProfileName(name string) error {
	if _, err := o.deps.Profiles.Get(name); api.HasCode(err, api.CodeNotFound) {
		return err
	}
	return nil
}

func (o *Ops) listTemplates(ctx context.Context, in api.Page) (api.List[api.Template], error) {
	_, limit, err := readPage(api.Page{Limit: in.Limit})
	if err != nil {
		return api.List[api.Template]{}, err
	}
	return store.Get(ctx, o.deps.Store, func(ctx context.Context, tx *store.Tx) (api.List[api.Template], error) {
		page, more, err := workflow.Templates(ctx, tx, in.After, limit)
		list := listOf(page, 0)
		if more {
			list.NextCursor = &page[len(page)-1].Name
		}
		return list, err
	})
}

func (o *Ops) template(ctx context.Context, name string) (api.Template, error) {
	return store.Get(ctx, o.deps.Store, func(ctx context.Context, tx *store.Tx) (api.Template, error) {
		return workflow.Template(ctx, tx, name)
	})
}

func (o *Ops) removeTemplate(ctx context.Context, in templateRef) (api.Template, error) {
	actor := auth.Caller(ctx).ID
	return store.Change(ctx, o.deps.Store, func(ctx context.Context, tx *store.Tx) (api.Template, error) {
		return workflow.RemoveTemplate(ctx, tx, in.Name, actor)
	})
}
