// Package buildinfo tells which build of Firefly is running.
package buildinfo

// Version is the release. A build sets it with the linker's -X flag.
var Version = "0.2.0"
