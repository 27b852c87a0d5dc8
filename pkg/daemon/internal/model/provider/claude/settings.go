package claude

import (
	"cmp"
	"context"
	"errors"
	"reflect"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference/worker"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/provider/claude/streamjson"
)

const (
	defaultModel = "default"
	// noSystemPrompt stands for none. An empty one is refused, which would leave the last caller's in place.
	noSystemPrompt = "__SYSTEM_PROMPT_DYNAMIC_BOUNDARY__"
)

// initialize sets the system prompt and the schema, which only the first such
// request can, and checks the account before anything is spent.
func (s *session) initialize(ctx context.Context, settings worker.Settings) error {
	request := object{"subtype": "initialize", "systemPrompt": []string{}}
	// Only this hook gets the provider's own words, with their counts, for a prompt that is too long.
	request["hooks"] = object{"StopFailure": []object{{"hookCallbackIds": []string{"failure"}}}}
	if !isBlank(settings.System) {
		request["systemPrompt"] = []string{settings.System}
	}
	if settings.Schema != nil {
		s.offer = newOffer(worker.Settings{Schema: settings.Schema})
		request["jsonSchema"] = s.offer.schema
	}
	s.initialized, s.key, s.doubtful = true, settings.Key(), true
	var initialized streamjson.Initialized
	if err := s.link.control(ctx, worker.StartTimeout, request, &initialized); err != nil {
		return err
	}
	if err := s.driver.admit(initialized); err != nil {
		return err
	}
	s.models = initialized.Models
	// Without this the reasoning is withheld. A version that cannot show it is still of use.
	err := s.control(ctx, object{"subtype": "set_max_thinking_tokens", "max_thinking_tokens": nil, "thinking_display": "summarized"})
	if err != nil && !isRejected(err) {
		return err
	}
	s.settings = worker.Settings{Model: defaultModel, System: settings.System, Schema: settings.Schema}
	return s.configure(ctx, settings)
}

// tryNative makes sure that the process can change its settings after initialization.
func (s *session) tryNative(ctx context.Context) error {
	// A version that did not know the field would accept this, and then ignore every system prompt.
	switch err := s.control(ctx, object{"subtype": "set_model", "model": s.settings.Model, "system_prompt": ""}); {
	case err == nil:
		return refusedError{errors.New("set_model takes no system prompt")}
	case !isRejected(err):
		return err
	}
	for _, request := range []object{
		{"subtype": "set_model", "model": s.settings.Model, "system_prompt": noSystemPrompt},
		{"subtype": "mcp_set_servers", "servers": object{}},
	} {
		if err := s.control(ctx, request); isRejected(err) {
			return refusedError{err}
		} else if err != nil {
			return err
		}
	}
	return nil
}

// configure brings each setting that outlives a /clear to its wanted value. If it
// fails partway, nobody knows what the process is set to, and it stays doubtful.
func (s *session) configure(ctx context.Context, want worker.Settings) error {
	key := want.Key()
	want.Model = cmp.Or(want.Model, s.driver.env.Profile.Model, defaultModel)
	want.Effort = worker.NearestEffort(want.Effort, s.efforts(want.Model))
	have := s.settings
	s.doubtful = true

	if want.Model != have.Model || want.System != have.System {
		if err := s.setModel(ctx, want); err != nil {
			return err
		}
	}
	if want.Effort != have.Effort {
		var effort any
		if want.Effort != "" {
			effort = want.Effort
		}
		if err := s.control(ctx, object{"subtype": "apply_flag_settings", "settings": object{"effortLevel": effort}}); err != nil {
			return err
		}
	}
	if s.native && (!reflect.DeepEqual(want.Functions, have.Functions) || !reflect.DeepEqual(want.Schema, have.Schema)) {
		if err := s.setFunctions(ctx, want); err != nil {
			return err
		}
	}
	s.settings, s.key, s.doubtful = want, key, false
	return nil
}

func (s *session) efforts(model string) []string {
	for _, known := range s.models {
		if known.Value == model || known.ResolvedModel == model {
			return known.Efforts
		}
	}
	return []string{"low", "medium", "high"}
}

func (s *session) setModel(ctx context.Context, want worker.Settings) error {
	request := object{"subtype": "set_model", "model": want.Model}
	if s.native {
		if request["system_prompt"] = want.System; isBlank(want.System) {
			request["system_prompt"] = noSystemPrompt
		}
	}
	err := s.control(ctx, request)
	rejected, ok := errors.AsType[rejectedError](err)
	if !ok {
		return err
	}
	s.doubtful = false // A refusal changes nothing.
	// Claude Code asks the provider about a model that it does not know.
	if rejected.reply.ErrorCode == "check_failed" {
		return api.Errorf(api.CodeProviderFailed, "Claude Code could not check the model %q: %s", want.Model, rejected.reply.Error)
	}
	return api.Errorf(api.CodeModelNotFound, "Claude Code does not take the model %q: %s", want.Model, rejected.reply.Error)
}

// setFunctions removes the server first, since Claude Code lists a server's tools only once.
func (s *session) setFunctions(ctx context.Context, want worker.Settings) error {
	s.offer = newOffer(want)
	offered := s.offer.tools
	var had bool
	s.link.with(func() { had, s.link.functions.tools = len(s.link.functions.tools) > 0, offered })
	if had {
		if err := s.control(ctx, object{"subtype": "mcp_set_servers", "servers": object{}}); err != nil {
			return err
		}
	}
	if len(offered) == 0 {
		return nil
	}
	var outcome struct {
		Errors map[string]string `json:"errors"`
	}
	request := object{"subtype": "mcp_set_servers", "servers": object{serverName: object{"type": "sdk", "name": serverName}}}
	if err := s.link.control(ctx, worker.ReplyTimeout, request, &outcome); err != nil {
		return err
	}
	if reason, failed := outcome.Errors[serverName]; failed {
		return api.Errorf(api.CodeProviderRefused, "Claude Code refused the functions: %s", reason)
	}
	return nil
}

func (s *session) control(ctx context.Context, request object) error {
	return s.link.control(ctx, worker.ReplyTimeout, request, nil)
}

func isRejected(err error) bool {
	_, rejected := errors.AsType[rejectedError](err)
	return rejected
}
