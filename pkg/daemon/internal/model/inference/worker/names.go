package worker

import (
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference"
)

const aliasPrefix = "caller_"

// Names translates between the caller's function names and those that the model sees. They
// are the same, except for names that mean something to the CLI or that the provider refuses.
type Names struct {
	reserved func(name string) bool
	offered  map[string]string
	declared map[string]string
}

// NewNames gives each function with a reserved name an alias that no other function has.
func NewNames(functions []inference.Function, reserved func(name string) bool) Names {
	n := Names{reserved: reserved, offered: make(map[string]string, len(functions)), declared: make(map[string]string, len(functions))}
	for _, function := range functions {
		if !reserved(function.Name) {
			n.offered[function.Name], n.declared[function.Name] = function.Name, function.Name
		}
	}
	for _, function := range functions {
		if reserved(function.Name) {
			alias := n.Offered(function.Name)
			n.offered[function.Name], n.declared[alias] = alias, function.Name
		}
	}
	return n
}

// Offered returns the name by which the model knows a function. A history may also name one
// that is no longer declared, which must not pass for one that is.
func (n Names) Offered(name string) string {
	if offered, ok := n.offered[name]; ok {
		return offered
	}
	if n.reserved != nil && n.reserved(name) {
		name = aliasPrefix + name
	}
	for !inference.IsFunctionName(name) || n.declared[name] != "" {
		name = inference.Alias(name)
	}
	return name
}

// Declared returns the caller's name for a function that the model called. A
// name that was not offered comes back as it is, with false.
func (n Names) Declared(offered string) (string, bool) {
	if name, ok := n.declared[offered]; ok {
		return name, true
	}
	return offered, false
}
