module github.com/dibs/dibs/dibsgocron

go 1.26.0

require (
	github.com/go-co-op/gocron/v2 v2.23.2
	github.com/google/uuid v1.6.0
	github.com/jonboulle/clockwork v0.5.0
	github.com/dibs/dibs v0.0.0-20270102135915-bb5b1dbeb05a
)

require (
	github.com/alicebob/miniredis/v2 v2.40.0 // indirect
	github.com/cespare/xxhash/v2 v2.3.0 // indirect
	github.com/redis/go-redis/v9 v9.24.0 // indirect
	github.com/robfig/cron/v3 v3.0.1 // indirect
	github.com/yuin/gopher-lua v1.1.1 // indirect
	go.uber.org/atomic v1.12.0 // indirect
	go.uber.org/goleak v1.3.0 // indirect
	golang.org/x/sys v0.51.0 // indirect
)

// A program that installs this module ignores the next line and gets the version above,
// which must be a commit that has all that this module calls.
replace github.com/dibs/dibs => ..
