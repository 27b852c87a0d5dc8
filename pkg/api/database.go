package api

// DatabaseReport is the outcome of checking the service's database.
type DatabaseReport struct {
	Path string `json:"path"`
	// Bytes is the size of the data, and FreeBytes the room left on its file system.
	Bytes     int64 `json:"bytes"`
	FreeBytes int64 `json:"free_bytes"`
	// Problem is the first damage that SQLite found. It is empty if there is none.
	Problem string `json:"problem,omitempty"`
}
