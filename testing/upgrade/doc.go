// Package upgrade tests that the present build takes over from each release.
//
// A release's own programs make the state, and the tests then use only what is public:
// commands, HTTP and the Go client. The exception is the stored hash of a keyed request,
// which make test checks without building a release.
package upgrade
