//go:build system

package faults

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/testing/scripted"
)

func TestNoDecisionOrHandOverIsLostOrRepeated(t *testing.T) {
	w := newWorld(t)
	near := w.newBranch(w.Suite, "app")
	w.endure([]func(int){
		func(round int) { w.approval(fmt.Sprint("claude-", round), "asking", api.Place{}) },
		func(round int) {
			w.approval(fmt.Sprint("codex-", round), "codex", []api.Place{{Node: w.far.Name}, {}}[round%2])
		},
		func(round int) { near.handOverAtLimit(fmt.Sprint("limited-", round)) },
		func(round int) { near.handOverByHand(fmt.Sprint("moved-", round)) },
	}, "approvals obeyed on asking", "approvals obeyed on codex", "handed over (quota)", "handed over (operator)")
	w.checkRemains()
}

// approval has an agent ask for two commands. The test denies the first and approves the second.
func (w *world) approval(name, profile string, place api.Place) {
	// No sandbox lets a command write here.
	denied, approved := filepath.Join(w.Dir, name+".denied"), filepath.Join(w.Dir, name+".approved")
	replies := []scripted.Reply{scripted.Escalate("echo ran >> " + denied), scripted.Escalate("echo ran >> " + approved + "; sleep 1"), scripted.Text(name)}
	script := w.Model.ScriptFunc(func(request *scripted.Request) scripted.Reply {
		return replies[min(len(request.Texts(scripted.Returned)), len(replies)-1)]
	})
	// acknowledged counts the decisions by their kind in the audit.
	acknowledged, decided, mayRun := map[string]int{}, map[string]bool{}, 0
	request := api.SubmitJob{Name: name, Profile: profile, Prompt: script.Marker, Place: place, Approvals: api.ApprovalsAsk}
	job, settled := w.follow(request, func(job api.Job) bool {
		asked := job.Approval
		if asked == nil || asked.State != api.ApprovalWaiting {
			return job.Settled()
		}
		if decided[asked.ID] || len(witnessed(approved)) > 0 {
			w.t.Errorf("%s asks %+v, though that is decided or has run", name, asked)
		}
		decided[asked.ID] = true
		kind := "approval.deny"
		if strings.Contains(asked.Detail, approved) {
			kind, mayRun = "approval.approve", 1
		}
		if control(w, "decide for "+name, func(ctx context.Context) (api.Approval, error) {
			if kind == "approval.deny" {
				return w.Client.DenyJob(ctx, job.ID, api.DenyRequest{ApprovalID: asked.ID})
			}
			return w.Client.ApproveJob(ctx, job.ID, api.ApproveRequest{ApprovalID: asked.ID})
		}) {
			acknowledged[kind]++
		}
		return false
	})
	if !settled {
		return
	}
	attempts, audited, runs := w.attempts(job.ID), w.audited(job.ID), len(witnessed(approved))
	denials, approvals := audited["approval.deny"], audited["approval.approve"]
	switch {
	case len(attempts) != 1 || len(witnessed(denied)) > 0 || runs > approvals || approvals > mayRun || denials > 1:
	case approvals < acknowledged["approval.approve"] || denials < acknowledged["approval.deny"]:
	case job.State == api.JobSucceeded && job.Result.Text == name && runs == 1 && denials == 1 && audited["approval.request"] == 2:
		w.count("approvals obeyed on " + profile)
		return
	case w.excuse(job, attempts[0]):
		return
	}
	w.t.Errorf("the approved command of %s ran %d times, and the denied one %d; acknowledged were %v, and the audit has %v: %s",
		name, runs, len(witnessed(denied)), acknowledged, audited, asJSON(job))
}
