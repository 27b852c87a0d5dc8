package compat

import (
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/config"
)

// Bounds that keep X-Bridge-Ignored within what clients take as a header.
const (
	maxIgnoredNames  = 48
	maxIgnoredLength = 64
)

var arrayIndex = regexp.MustCompile(`\[\d+\]`)

// findings is what reading a request has turned up.
type findings struct {
	limits  config.Limits
	fault   *api.Error
	ignored []string
	names   map[string]string
	// lengthLimits are the members that may bound the answer's length.
	lengthLimits []string
}

// ignore notes a parameter once, however many elements of an array have it.
func (f *findings) ignore(path string) {
	if len(f.ignored) == maxIgnoredNames {
		return
	}
	name := url.QueryEscape(arrayIndex.ReplaceAllString(path, ""))
	name = name[:min(len(name), maxIgnoredLength)]
	if !slices.Contains(f.ignored, name) {
		f.ignored = append(f.ignored, name)
	}
}

func (f *findings) ignoredHeader() string {
	return strings.Join(slices.Sorted(slices.Values(f.ignored)), ", ")
}

// rename puts the parameter that err names into the words of the request's format.
func (f *findings) rename(err error) error {
	failure := api.AsError(err)
	if name, ok := f.names[failure.Param]; ok {
		return failure.WithParam(name)
	}
	return err
}
