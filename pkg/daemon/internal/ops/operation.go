package ops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/auth"
)

// Effect is what an operation does to the world.
type Effect int

// The effects, mildest first.
const (
	// Reads changes nothing.
	Reads Effect = iota
	// Sets changes something, and changes nothing more if repeated.
	Sets
	// Starts adds something, or sets work going, each time.
	Starts
	// Destroys ends or removes something.
	Destroys
)

// Operation is one row of the table.
type Operation struct {
	// Name is a noun and a verb, such as "job_submit".
	Name    string
	Summary string
	// Route is a method and a path under /v1/bridge, such as "POST /jobs/{id}/pause".
	Route string
	// Status is that of success over HTTP; 200 when zero.
	Status int
	// Scopes are those of which the caller needs one. The operation may ask for more.
	Scopes []api.Scope
	Effect Effect
	// Tool offers the operation to MCP hosts. Each tool takes room in every host's context, and is kept for good.
	Tool bool
	// NotInTool names the fields of the body that only the command line has a use for.
	NotInTool []string
	// ControlOnly keeps the operation from every token, since it decides what the owner's account runs.
	ControlOnly bool

	// In is a struct whose fields are parameters, tagged for both huma and JSON,
	// but for the request's body, if it has one, in a field named Body.
	In, Out reflect.Type
	// Invoke checks the scopes and runs the operation. Its argument points to an In.
	Invoke func(ctx context.Context, in any) (any, error)
	// Mount adds the operation to a huma API, whose registration needs the static
	// types. Errors pass through fail, which gives them their HTTP form.
	Mount func(to huma.API, fail func(context.Context, error) error)
}

// define completes a row with the function that does its work.
func define[In, Out any](op Operation, run func(context.Context, In) (Out, error)) Operation {
	guarded := func(ctx context.Context, in *In) (out Out, err error) {
		ctx = auth.WithPrincipal(ctx, op.Caller(ctx))
		if err := auth.Caller(ctx).Require(op.Scopes...); err != nil {
			return out, err
		}
		if op.ControlOnly && !auth.Caller(ctx).OnControlSocket() {
			return out, api.Errorf(api.CodeForbidden, "no token may do this; use the firefly command on the machine that the service runs on")
		}
		out, err = run(ctx, *in)
		if _, explained := errors.AsType[*api.Error](err); err != nil && !explained {
			err = fmt.Errorf("%s: %w", op.Name, err)
		}
		return out, err
	}
	op.In, op.Out = reflect.TypeFor[In](), reflect.TypeFor[Out]()
	op.Invoke = func(ctx context.Context, in any) (any, error) { return guarded(ctx, in.(*In)) }
	op.Mount = func(to huma.API, fail func(context.Context, error) error) {
		huma.Register(to, op.described(), func(ctx context.Context, in *In) (*struct{ Body Out }, error) {
			out, err := guarded(ctx, in)
			if err != nil {
				return nil, fail(ctx, err)
			}
			return &struct{ Body Out }{out}, nil
		})
	}
	return op
}

// Caller returns the principal of ctx, with the authority that it has for this operation.
func (op Operation) Caller(ctx context.Context) auth.Principal {
	if op.Effect == Reads {
		return auth.Caller(ctx).Reading()
	}
	return auth.Caller(ctx)
}

func (op Operation) described() huma.Operation {
	method, path, _ := strings.Cut(op.Route, " ")
	noun, _, _ := strings.Cut(op.Name, "_")
	return huma.Operation{
		OperationID:   op.Name,
		Method:        method,
		Path:          "/v1/bridge" + path,
		Summary:       op.Summary,
		Description:   fmt.Sprintf("Needs one of the scopes %v.", op.Scopes),
		Tags:          []string{noun},
		DefaultStatus: cmp.Or(op.Status, http.StatusOK),
		// The edge has already read the body, within limits that can be reloaded.
		MaxBodyBytes:    -1,
		BodyReadTimeout: -1,
		// A misspelt filter would otherwise select everything.
		RejectUnknownQueryParameters: true,
	}
}

// scopes is shorthand for a row's Scopes.
func scopes(anyOf ...api.Scope) []api.Scope { return anyOf }
