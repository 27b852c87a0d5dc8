package worker

import "github.com/firefly-bridge/firefly/pkg/daemon/internal/inference"

const aliasPrefix = "caller_"

// Names translates between the caller's function names and those that the model
// sees. They are the same, except for names that mean something to the CLI.
type Names struct {
	offered  map[string]string
	declared map[string]string
}

// NewNames gives each function with a reserved name an alias that no other function has.
func NewNames(functions []inference.Function, reserved func(name string) bool) Names {
	n := Names{offered: make(map[string]string, len(functions)), declared: make(map[string]string, len(functions))}
	for _, function := range functions {
		if !reserved(function.Name) {
			n.offered[function.Name], n.declared[function.Name] = function.Name, function.Name
		}
	}
	for _, function := range functions {
		if !reserved(function.Name) {
			continue
		}
		alias := aliasPrefix + function.Name
		for n.declared[alias] != "" {
			alias += "_"
		}
		n.offered[function.Name], n.declared[alias] = alias, function.Name
	}
	return n
}

// Offered returns the name by which the model knows a function.
func (n Names) Offered(name string) string {
	if offered, ok := n.offered[name]; ok {
		return offered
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
