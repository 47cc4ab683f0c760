// Package scenario has only tests. Each puts clients with default settings through
// one thing that happens to real servers, in a fixed order of steps. Package chaos
// makes the same faults at random, and at once.
package scenario
