// Package nodeproto is the protocol between a daemon and firefly-node, the helper
// that handles files on a worker's machine.
//
// Every call names its controller, and the helper keeps what it holds for each
// apart, since a machine may serve several daemons. Every call is safe to repeat
// after a crash of either side.
package nodeproto
