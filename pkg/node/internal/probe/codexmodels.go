package probe

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"

	"github.com/firefly-bridge/firefly/pkg/node/internal/subprocess"
)

// codexModelCache is where Codex keeps the account's list for some minutes, whoever is signed in.
const codexModelCache = "models_cache.json"

// listCodexModels returns the account's models without the entries that give a model native tools,
// some of which no config switch removes. If the account cannot be asked, Codex silently
// lists the models that it bundles, and writes no cache.
func listCodexModels(ctx context.Context, cli subprocess.Command, dir string) (modelList, error) {
	cache, agentCache := filepath.Join(dir, codexInferenceHome, codexModelCache), filepath.Join(dir, codexAgentHome, codexModelCache)
	if err := os.RemoveAll(cache); err != nil {
		return modelList{}, err
	}
	listed, err := query(ctx, cli, "debug", "models")
	if err != nil {
		return modelList{}, err
	}
	// The next agent job then has the same list, and need not ask for it.
	confirmed := os.Rename(cache, agentCache) == nil
	if !confirmed {
		_ = os.Remove(agentCache) // if there is one
	}
	list := modelList{confirmed: confirmed, contextWindows: map[string]int{}}
	list.catalog, err = forInference(listed, list.contextWindows)
	return list, err
}

// forInference moves the size of each model to contextWindows.
func forInference(listed []byte, contextWindows map[string]int) ([]byte, error) {
	var catalog struct {
		Models []map[string]json.RawMessage `json:"models"`
	}
	if err := json.Unmarshal(listed, &catalog); err != nil {
		return nil, err
	}
	if len(catalog.Models) == 0 {
		return nil, errors.New("it lists no models")
	}
	for _, model := range catalog.Models {
		if model == nil {
			return nil, errors.New("it lists a null model")
		}
		var slug string
		var window int
		if json.Unmarshal(model["slug"], &slug) == nil && json.Unmarshal(model["context_window"], &window) == nil {
			contextWindows[slug] = window
		}
		delete(model, "tool_mode")
		delete(model, "multi_agent_version")
		model["experimental_supported_tools"] = json.RawMessage(`[]`)
		model["apply_patch_tool_type"] = json.RawMessage(`null`)
		model["supports_search_tool"] = json.RawMessage(`false`)
		// With a known window, Codex would rewrite a long history to fit it, and say nothing.
		for _, key := range []string{"context_window", "max_context_window", "auto_compact_token_limit"} {
			model[key] = json.RawMessage(`null`)
		}
	}
	return json.Marshal(catalog)
}
