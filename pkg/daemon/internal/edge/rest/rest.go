// Package rest serves the operations under /v1/bridge, with their OpenAPI
// document, and guards every HTTP route: no work is done for a request whose
// Host, Origin or token has not been checked.
package rest

import (
	"bytes"
	"io"
	"net/http"
	"reflect"
	"sync"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/auth"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/edge/compat"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/ops"
	"github.com/firefly-bridge/firefly/pkg/internal/buildinfo"
)

// Prefix is where the management API lies.
const Prefix = "/v1/bridge/"

// shapeErrors replaces huma's error type, which it keeps in a package variable.
var shapeErrors = sync.OnceFunc(func() { huma.NewError = newHumaError })

// API is the management API.
type API struct {
	ops  *ops.Ops
	mux  *http.ServeMux
	huma huma.API
}

// New returns the API over the given operations.
func New(operations *ops.Ops) *API {
	shapeErrors()
	cfg := huma.DefaultConfig("Firefly", buildinfo.Version)
	cfg.OpenAPIPath = Prefix + "openapi"
	// The docs page loads remote scripts, and the hooks add links to every body.
	cfg.DocsPath, cfg.SchemasPath, cfg.CreateHooks = "", "", nil
	cfg.Components.Schemas.RegisterTypeAlias(reflect.TypeFor[api.Command](), reflect.TypeFor[commandSchema]())
	cfg.Components.SecuritySchemes = map[string]*huma.SecurityScheme{"token": {Type: "http", Scheme: "bearer"}}
	cfg.Security = []map[string][]string{{"token": {}}}

	a := &API{ops: operations, mux: http.NewServeMux()}
	a.huma = humago.New(a.mux, cfg)
	a.huma.UseMiddleware(a.respell)
	for _, operation := range operations.Table() {
		operation.Mount(a.huma, fail)
	}
	a.mountEvents()
	a.mountExec()
	a.mux.HandleFunc("/", a.unserved)
	return a
}

// commandSchema describes [api.Command], whose package knows nothing of huma.
type commandSchema struct{}

func (commandSchema) Schema(huma.Registry) *huma.Schema {
	return &huma.Schema{AnyOf: []*huma.Schema{{Type: huma.TypeString}, {Type: huma.TypeArray, Items: &huma.Schema{Type: huma.TypeString}}}}
}

// methods lists those that any route has.
func methods() []string {
	return []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete}
}

func (a *API) unserved(w http.ResponseWriter, r *http.Request) {
	var served []string
	for _, method := range methods() {
		if _, pattern := a.mux.Handler(&http.Request{Method: method, URL: r.URL}); pattern != "/" {
			served = append(served, method)
		}
	}
	if len(served) > 0 {
		compat.WriteWrongMethod(w, r, served)
		return
	}
	compat.WriteError(w, r, api.Errorf(api.CodeNotFound, "there is no route %s %s; GET %sopenapi.json lists them", r.Method, r.URL.Path, Prefix))
}

// OpenAPI returns the document that describes the API.
func (a *API) OpenAPI() *huma.OpenAPI { return a.huma.OpenAPI() }

// ServeHTTP reads bodies as the model APIs do, so that both take the same input.
func (a *API) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.ContentLength != 0 {
		_, text, err := compat.ReadText(w, r, a.ops.Limits(), roomFor(r))
		if err != nil {
			compat.WriteError(w, r, err)
			return
		}
		r.Body = io.NopCloser(bytes.NewReader(text))
		r.Header.Set("Content-Type", "application/json")
	}
	a.mux.ServeHTTP(w, r)
}

// roomFor asks who the caller is, since a body is decoded before its operation checks any scope.
func roomFor(r *http.Request) compat.Room {
	if r.URL.Path == Prefix+"bus/imports" && auth.Caller(r.Context()).IsOwner() {
		return compat.RoomForHistory
	}
	return compat.RoomForCommand
}
