package workflow

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"maps"
	"slices"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/audit"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/payloads"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/workflow/internal/db"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/workflow/template"
)

// SaveTemplate stores a parsed template. It replaces a saved one of the same name, and hides a built-in one.
func SaveTemplate(ctx context.Context, tx *store.Tx, parsed api.Template, actor string) error {
	parsed.UpdatedAt = tx.Now
	definition, err := payloads.Of(parsed)
	if err != nil {
		return err
	}
	if err := db.New(tx).PutTemplate(ctx, db.PutTemplateParams{Name: parsed.Name, Definition: string(definition.Data)}); err != nil {
		return err
	}
	_, err = audit.Append(ctx, tx, audit.Entry{Kind: "template.save", Actor: actor, Detail: map[string]string{"template": parsed.Name}, Payload: definition})
	return err
}

// Template returns the saved template of this name, or else the built-in one.
func Template(ctx context.Context, tx *store.Tx, name string) (api.Template, error) {
	name = template.Name(name)
	definition, err := db.New(tx).GetTemplate(ctx, name)
	if errors.Is(err, sql.ErrNoRows) {
		return builtIn(name)
	}
	var saved api.Template
	if err == nil {
		err = json.Unmarshal([]byte(definition), &saved)
	}
	return saved, err
}

func builtIn(name string) (api.Template, error) {
	all, err := template.BuiltIn()
	if found, ok := all[name]; ok || err != nil {
		return found, err
	}
	return api.Template{}, api.Errorf(api.CodeNotFound,
		"there is no template %.120q; see them with `firefly template list`, or add it with `firefly template save NAME FILE`", name)
}

// Templates returns, without their texts, up to limit of the templates whose
// names sort after the given one, and whether there are more.
func Templates(ctx context.Context, tx *store.Tx, after string, limit int) (page []api.Template, more bool, err error) {
	names, err := db.New(tx).ListTemplateNames(ctx)
	if err != nil {
		return nil, false, err
	}
	all, err := template.BuiltIn()
	if err != nil {
		return nil, false, err
	}
	names = slices.DeleteFunc(slices.AppendSeq(names, maps.Keys(all)), func(name string) bool { return name <= after })
	slices.Sort(names)
	names = slices.Compact(names)
	for _, name := range names[:min(limit, len(names))] {
		found, err := Template(ctx, tx, name)
		if err != nil {
			return nil, false, err
		}
		found.Source = ""
		for i := range found.Steps {
			found.Steps[i].Prompt, found.Steps[i].Stdin = "", ""
		}
		page = append(page, found)
	}
	return page, len(names) > limit, nil
}

// RemoveTemplate deletes a saved template, and returns what it was.
func RemoveTemplate(ctx context.Context, tx *store.Tx, name, actor string) (api.Template, error) {
	removed, err := Template(ctx, tx, name)
	if err != nil {
		return removed, err
	}
	if removed.BuiltIn {
		return removed, api.Errorf(api.CodeInvalidState, "the template %s is built in, and cannot be removed; save your own under its name to replace it", removed.Name)
	}
	if err := db.New(tx).DeleteTemplate(ctx, removed.Name); err != nil {
		return removed, err
	}
	_, err = audit.Append(ctx, tx, audit.Entry{Kind: "template.remove", Actor: actor, Detail: map[string]string{"template": removed.Name}})
	return removed, err
}
