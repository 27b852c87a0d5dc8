// Package projects keeps the owner's trust in each project's own file, and works out from that
// file and a request how the work is to be set up and proven.
package projects

import (
	"context"
	"database/sql"
	"errors"
	"path/filepath"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/audit"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/payloads"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/projects/internal/db"
	"github.com/firefly-bridge/firefly/pkg/internal/document"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
	"github.com/firefly-bridge/firefly/pkg/internal/project"
)

// Project is a checkout's file, as a node has just read it, beside the version that counts.
type Project struct {
	api.Project
	// unreadable says why the file is no text, or is not there.
	unreadable error
	agentFiles []nodeproto.AgentFile
}

// NodeOf names the machine that has the user's checkout, for work that runs on a node.
func NodeOf(node string, place nodeproto.Workspace) string {
	if place.IsMirrored() {
		return api.LocalNode
	}
	return node
}

// Of returns the project of a place that has been resolved for a node.
func Of(ctx context.Context, tx *store.Tx, node string, resolved nodeproto.Resolved) (Project, error) {
	node = NodeOf(node, resolved.Workspace)
	p := Project{Project: api.Project{Node: node, Checkout: resolved.Workspace.UserCheckout()}}
	switch {
	case resolved.Project == nil:
		p.unreadable = api.Errorf(api.CodeNotFound, "there is no %s; write one with: firefly project init", p.file())
	case len(*resolved.Project) > project.MaxFileBytes:
		p.unreadable = api.Errorf(api.CodeLimitExceeded, "%s is over %d KiB; move its long commands into a script", p.file(), project.MaxFileBytes>>10)
	default:
		p.Text, p.unreadable = document.Text(p.file(), *resolved.Project)
	}
	var err error
	switch p.TrustedText, err = db.New(tx).GetTrusted(ctx, db.GetTrustedParams{Node: node, Checkout: p.Checkout}); {
	case errors.Is(err, sql.ErrNoRows) && resolved.Project == nil:
		p.Trust = api.ProjectMissing
	case errors.Is(err, sql.ErrNoRows):
		p.Trust = api.ProjectUntrusted
	case err != nil:
		return p, err
	case p.unreadable == nil && p.Text == p.TrustedText:
		p.Trust = api.ProjectTrusted
	default:
		p.Trust = api.ProjectChanged
	}
	return p, nil
}

func (p *Project) file() string { return filepath.Join(p.Checkout, api.ProjectFile) }

// Grant makes the project count as it is now. An owner who says what they have read trusts only that.
func (p *Project) Grant(ctx context.Context, tx *store.Tx, actor string, seen api.TrustProject) error {
	all := seen.Text == "" && seen.AgentDigest == ""
	if seen.Text != "" || all && (p.Trust != api.ProjectMissing || len(p.AgentFiles) == 0) {
		if err := p.grantFile(ctx, tx, actor, seen.Text); err != nil {
			return err
		}
	}
	if !all && seen.AgentDigest == "" {
		return nil
	}
	return p.grantAgentFiles(ctx, tx, actor, seen.AgentDigest)
}

// grantFile makes the file count as it is now. Seen, unless it is empty, is what the owner was shown.
func (p *Project) grantFile(ctx context.Context, tx *store.Tx, actor, seen string) error {
	err := p.unreadable
	if err == nil {
		_, err = project.Parse(p.file(), p.Text)
	}
	if _, isInFile := errors.AsType[*document.Error](err); isInFile {
		return api.Errorf(api.CodeInvalidConfig, "%v", err)
	} else if err != nil {
		return err
	}
	if seen != "" && seen != p.Text {
		return api.Errorf(api.CodeUntrustedProject, "%s has changed since you read it; read it again", p.file())
	}
	p.Trust, p.TrustedText = api.ProjectTrusted, p.Text
	if err := db.New(tx).PutTrusted(ctx, db.PutTrustedParams{Node: p.Node, Checkout: p.Checkout, Text: p.Text}); err != nil {
		return err
	}
	payload, err := payloads.Of(api.Result{Text: p.Text})
	if err != nil {
		return err
	}
	return p.record(ctx, tx, audit.Entry{Kind: "project.trust", Actor: actor, Payload: payload})
}

// Revoke leaves no version of any of the project's files that counts.
func (p *Project) Revoke(ctx context.Context, tx *store.Tx, actor string) error {
	if p.Trust, p.TrustedText = api.ProjectUntrusted, ""; api.HasCode(p.unreadable, api.CodeNotFound) {
		p.Trust = api.ProjectMissing
	}
	if err := db.New(tx).DeleteTrusted(ctx, db.DeleteTrustedParams{Node: p.Node, Checkout: p.Checkout}); err != nil {
		return err
	}
	if err := db.New(tx).DeleteAgentFiles(ctx, db.DeleteAgentFilesParams{Node: p.Node, Checkout: p.Checkout}); err != nil {
		return err
	}
	p.compareAgentFiles(nil)
	return p.record(ctx, tx, audit.Entry{Kind: "project.revoke", Actor: actor})
}

func (p *Project) record(ctx context.Context, tx *store.Tx, entry audit.Entry) error {
	entry.Detail = map[string]string{"node": p.Node, "checkout": p.Checkout}
	_, err := audit.Append(ctx, tx, entry)
	return err
}
