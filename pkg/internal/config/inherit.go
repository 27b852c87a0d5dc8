package config

import (
	"slices"

	"github.com/firefly-bridge/firefly/pkg/internal/document"
)

// The parts of the user's and the project's own setup that [Profile.Inherit] may name.
const (
	InheritSkills      = "skills"
	InheritCommands    = "commands"
	InheritHooks       = "hooks"
	InheritPermissions = "permissions"
	InheritMCP         = "mcp"
)

// Inheritable lists all those parts.
func Inheritable() []string {
	return []string{InheritSkills, InheritCommands, InheritHooks, InheritPermissions, InheritMCP}
}

func (c *checker) inherit(key document.Path, parts []string) []string {
	c.each(key, parts, func(item document.Path, part string) string { return c.oneOf(item, part, Inheritable()...) })
	slices.Sort(parts)
	return slices.Compact(parts)
}
