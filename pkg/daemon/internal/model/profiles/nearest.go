package profiles

import (
	"regexp"
	"slices"
	"strings"
)

// release matches the end of a name that only says which snapshot of a model it is.
var release = regexp.MustCompile(`-(latest|\d{8}|\d{4}-\d\d-\d\d)$`)

func exactly(id string, models []AccountModel) (AccountModel, bool) {
	id = strings.ToLower(id)
	return first(models,
		func(m AccountModel) bool { return id == m.ID || id == m.ShortName },
		// One snapshot does not stand for another.
		func(m AccountModel) bool {
			return release.ReplaceAllString(id, "") == m.ID || strings.TrimSuffix(id, "-latest") == release.ReplaceAllString(m.ID, "")
		},
	)
}

// sizes are the words by which the vendors tell their small, middle and large models apart.
var sizes = [][]string{
	{"haiku", "mini", "nano", "luna", "spark", "turbo"},
	{"sonnet", "terra", "4o", "4.1"},
	{"opus", "fable", "sol", "astra", "pro", "max"},
}

// familyOf returns the word in a model's name that gives its size, and that size. Both are empty if it has none.
func familyOf(id string) (family string, size []string) {
	words := strings.FieldsFunc(strings.ToLower(id), func(r rune) bool { return r == '-' || r == '[' })
	for _, size := range sizes {
		for _, word := range words {
			if slices.Contains(size, word) {
				return word, size
			}
		}
	}
	return "", nil
}

// nearest picks a model of the same family, or else of the same size, or else the usual one. The
// CLIs list the models that they recommend first.
func nearest(id string, models []AccountModel, usual string) (AccountModel, bool) {
	family, size := familyOf(id)
	isUsual := func(m AccountModel) bool { return usual == m.ID || usual != "" && usual == m.ShortName }
	isSameSize := func(m AccountModel) bool { own, _ := familyOf(m.ID); return slices.Contains(size, own) }
	return first(slices.DeleteFunc(slices.Clone(models), func(m AccountModel) bool { return m.Hidden || m.MayCostCredits }),
		func(m AccountModel) bool { own, _ := familyOf(m.ID); return family != "" && own == family },
		isSameSize,
		isUsual,
		func(m AccountModel) bool { return m.Default },
		func(AccountModel) bool { return true },
	)
}

// first returns the first model that passes the earliest test that any does.
func first(models []AccountModel, tests ...func(AccountModel) bool) (AccountModel, bool) {
	for _, test := range tests {
		if i := slices.IndexFunc(models, test); i >= 0 {
			return models[i], true
		}
	}
	return AccountModel{}, false
}
