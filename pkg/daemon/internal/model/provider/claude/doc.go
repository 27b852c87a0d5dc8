// Package claude runs inference on pre-started Claude Code processes, and says
// what Claude Code's accounts, limits and failures mean.
//
// A process serves one conversation at a time, with no tool but the caller's
// functions. Before it serves another its history is rewound or cleared, and each setting
// that outlives the history is set anew. A process in any doubtful state is ended instead.
// A long history gets a new process, which reads it from a file in memory.
package claude
