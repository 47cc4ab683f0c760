package chaos

import "slices"

// checkJobs wants no run of a job after the one that was recorded as done, and
// nobody to be told that a key is done before a run has succeeded.
func (c *checker) checkJobs() {
	callsOf := map[[2]string][]*Call{}
	for i := range c.Calls {
		if call := &c.Calls[i]; call.Job != nil {
			key := [2]string{call.Names[0], call.Job.Key}
			callsOf[key] = append(callsOf[key], call)
		}
	}
	for key, calls := range callsOf {
		name := key[0]
		for _, call := range calls {
			switch {
			case call.Outcome != OK:
			case call.Job.Began == 0:
				done := slices.ContainsFunc(calls, func(run *Call) bool { return run.Job.Succeeded != 0 && run.Job.Succeeded < call.To })
				c.judge(Once, done, name, call.To, "worker %d skipped the key %s, for which no run had succeeded", call.Worker, key[1])
			case call.Job.Succeeded != 0:
				c.checkNoRerun(call, calls)
			}
		}
	}
}

func (c *checker) checkNoRerun(done *Call, calls []*Call) {
	name := done.Names[0]
	c.Judged[Once]++
	for _, later := range calls {
		if later.Job.Began <= done.Job.Began {
			continue
		}
		lost := slices.ContainsFunc(c.losses(name, Span{done.From, later.Job.Began}), func(l *Loss) bool {
			return l.forgets(done.Job.Succeeded) || c.partedInPause(l) ||
				l.Kind != Expired && l.takes(done.To) && c.outOfReach(done.Worker, own, done.From, Span{l.From, later.Job.Began})
		})
		c.judge(Once, lost, name, later.Job.Began, "worker %d ran the key %s, which worker %d had recorded as done at %v", later.Worker, done.Job.Key, done.Worker, done.To)
		if lost {
			c.Reruns++
		}
	}
}
