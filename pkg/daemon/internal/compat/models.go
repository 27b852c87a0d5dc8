package compat

import (
	"net/http"
	"time"
)

type openAIModel struct {
	ID      string `json:"id"`
	Object  string `json:"object"`
	Created int64  `json:"created"`
	OwnedBy string `json:"owned_by"`
}

type anthropicModel struct {
	ID             string    `json:"id"`
	Type           string    `json:"type"`
	DisplayName    string    `json:"display_name"`
	CreatedAt      time.Time `json:"created_at"`
	Lifecycle      string    `json:"lifecycle"`
	Capabilities   Null      `json:"capabilities"`
	DeprecatedAt   Null      `json:"deprecated_at"`
	RetiresAt      Null      `json:"retires_at"`
	Line           Null      `json:"line"`
	MaxInputTokens Null      `json:"max_input_tokens"`
	MaxTokens      Null      `json:"max_tokens"`
}

// modelList has the members of both APIs' lists. It is always the only page.
type modelList struct {
	Object  string   `json:"object"`
	Data    []any    `json:"data"`
	HasMore bool     `json:"has_more"`
	FirstID Nullable `json:"first_id"`
	LastID  Nullable `json:"last_id"`
}

func (g *Gateway) listModels(w http.ResponseWriter, r *http.Request) error {
	names, err := g.service.Models(r.Context())
	if err != nil {
		return err
	}
	list := modelList{Object: "list", Data: []any{}}
	for _, name := range names {
		list.Data = append(list.Data, g.describeModel(r, name))
	}
	if len(names) > 0 {
		list.FirstID, list.LastID = Nullable(names[0]), Nullable(names[len(names)-1])
	}
	return WriteJSON(w, http.StatusOK, list)
}

func (g *Gateway) getModel(w http.ResponseWriter, r *http.Request) error {
	name := r.PathValue("name")
	if name == "" {
		return g.listModels(w, r)
	}
	if err := g.service.CheckModel(r.Context(), name); err != nil {
		return err
	}
	return WriteJSON(w, http.StatusOK, g.describeModel(r, name))
}

func (g *Gateway) describeModel(r *http.Request, name string) any {
	if speaksAnthropic(r) {
		return anthropicModel{ID: name, Type: "model", DisplayName: name, CreatedAt: g.started.UTC().Truncate(time.Second), Lifecycle: "active"}
	}
	return openAIModel{ID: name, Object: "model", Created: g.started.Unix(), OwnedBy: "firefly"}
}
