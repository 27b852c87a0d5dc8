// Package nodeproto is the protocol between a daemon and firefly-node, the helper
// that handles files on a worker's machine.
//
// Every call names its controller, and the helper keeps what it holds for each
// apart, since a machine may serve several daemons. Every call is safe to repeat
// after a crash of either side.
//
// A node may run an older release. It refuses a method that it lacks (see
// [transport.IsOutdated]), but skips a field that it does not know. So whatever a node
// must not ignore needs a new method, and an answer's new field must be right at zero.
package nodeproto
