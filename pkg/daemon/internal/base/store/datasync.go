package store

// SQLite prefers fdatasync, but only when it is compiled with HAVE_FDATASYNC,
// which the driver leaves out. fsync also waits for the file system to journal
// the file's times, and takes several times as long. A module cannot set another's
// compiler flags, so the linker makes the same choice here. Go's own calls are untouched.

// #cgo LDFLAGS: -Wl,--wrap=fsync
// #include <unistd.h>
// int __wrap_fsync(int fd) { return fdatasync(fd); }
import "C"
