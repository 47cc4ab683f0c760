// Package chaos is the fault suite. Worker processes use the public API against
// real servers, and write to a fenced resource, while faults strike both. All of
// it is recorded on one clock, and [Check] judges the record.
//
//	run.go, process.go, deployment.go   set up a run, and gather its history
//	schedule.go, fault_*.go             decide on the faults, and make them
//	worker.go, plan.go, client*.go      what a worker process does
//	audit.go                            the worker that lists, watches and reads the history
//	setnx.go                            the lock that the checker must catch
//	resource.go                         the storage that the locks protect
//	history.go, journal.go, tenure.go   the record
//	check*.go, excuse.go                the rules, and their exceptions
//
// docs/faults.md describes the method.
package chaos
