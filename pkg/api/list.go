package api

// List is one page of a collection.
type List[T any] struct {
	Data []T `json:"data" nullable:"false"`
	// NextCursor, sent as "after", gives the next page. It is null on the last.
	NextCursor *string `json:"next_cursor"`
	// EventCursor is the event that this page is current with. Following events
	// from it misses no change.
	EventCursor string `json:"event_cursor,omitempty"`
}

// Page selects a part of a collection.
type Page struct {
	After string `query:"after" json:"after,omitempty" doc:"The next_cursor of the previous page."`
	Limit int    `query:"limit" json:"limit,omitempty" minimum:"0" maximum:"1000" doc:"How many items to return: 50 by default, and at most 1,000."`
}
