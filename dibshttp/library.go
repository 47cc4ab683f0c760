package dibshttp

import "time"

// The limits and defaults of package dibs, which does not export them. A test keeps them equal.
const (
	maxName  = 512  // bytes
	maxOwner = 256  // bytes
	maxText  = 1024 // bytes of a note or a reason
	maxNames = 1000 // in one call

	defaultClaimTTL = time.Minute
	defaultLeaseTTL = 30 * time.Second
)
