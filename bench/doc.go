// Package bench measures dibs beside other Redis locks, on one real server in one
// run. `make bench` runs it, and rewrites the tables and the chart of
// docs/performance.md, which also gives the method.
package bench
