package projects

import (
	"cmp"
	"context"
	"crypto/sha256"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/audit"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/payloads"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/projects/internal/db"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
)

// TrustedAgentFiles returns the files with which a checkout sets up the CLIs, as the owner last trusted them.
func TrustedAgentFiles(ctx context.Context, tx *store.Tx, node, checkout string) (files []nodeproto.AgentFile, _ error) {
	text, err := db.New(tx).GetAgentFiles(ctx, db.GetAgentFilesParams{Node: node, Checkout: checkout})
	if errors.Is(err, sql.ErrNoRows) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	err = json.Unmarshal([]byte(text), &files)
	return files, err
}

// AddAgentFiles gives the project those files as a node has just read them.
func (p *Project) AddAgentFiles(ctx context.Context, tx *store.Tx, current []nodeproto.AgentFile) error {
	trusted, err := TrustedAgentFiles(ctx, tx, p.Node, p.Checkout)
	p.agentFiles = current
	p.compareAgentFiles(trusted)
	return err
}

func (p *Project) compareAgentFiles(trusted []nodeproto.AgentFile) {
	gone := map[string]nodeproto.AgentFile{}
	for _, file := range trusted {
		gone[file.Path] = file
	}
	p.AgentFiles, p.AgentDigest = nil, ""
	all := sha256.New()
	for _, file := range p.agentFiles {
		shown := api.AgentFile{Path: file.Path, Trust: api.ProjectUntrusted, Digest: file.Digest(), Gives: file.Gives, Problem: file.Problem}
		if before, known := gone[file.Path]; known && before.Digest() == shown.Digest {
			shown.Trust = api.ProjectTrusted
		} else if known {
			shown.Trust, shown.TrustedGives = api.ProjectChanged, before.Gives
		}
		delete(gone, file.Path)
		p.AgentFiles = append(p.AgentFiles, shown)
		all.Write([]byte(shown.Digest))
	}
	for _, file := range gone {
		p.AgentFiles = append(p.AgentFiles, api.AgentFile{Path: file.Path, Trust: api.ProjectMissing, TrustedGives: file.Gives})
	}
	slices.SortFunc(p.AgentFiles, func(a, b api.AgentFile) int { return cmp.Compare(a.Path, b.Path) })
	if len(p.AgentFiles) > 0 {
		p.AgentDigest = fmt.Sprintf("%x", all.Sum(nil))
	}
}

// grantAgentFiles makes them count as they are now. Seen, unless it is empty, is the digest that the owner was shown.
func (p *Project) grantAgentFiles(ctx context.Context, tx *store.Tx, actor, seen string) error {
	if seen != "" && seen != p.AgentDigest {
		return api.Errorf(api.CodeUntrustedProject, "the agents' files in %s have changed since you read them; read them again", p.Checkout)
	}
	if len(p.AgentFiles) == 0 {
		return nil
	}
	files, err := json.Marshal(p.agentFiles)
	if err != nil {
		return err
	}
	if err := db.New(tx).PutAgentFiles(ctx, db.PutAgentFilesParams{Node: p.Node, Checkout: p.Checkout, Files: string(files)}); err != nil {
		return err
	}
	p.compareAgentFiles(p.agentFiles)
	// The record has no content, since a rule or a server may hold a secret.
	digests := map[string]string{}
	for _, file := range p.AgentFiles {
		digests[file.Path] = file.Digest
	}
	payload, err := payloads.Of(digests)
	if err != nil {
		return err
	}
	return p.record(ctx, tx, audit.Entry{Kind: "project.trust_agent_files", Actor: actor, Payload: payload})
}
