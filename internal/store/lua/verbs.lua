-- The module of each verb that main.lua does not know itself. A verb is a function of
-- its locks, its request, the request's text, and its further arguments.

return {
  leave = 'leave', reclaim = 'reclaim', ['break'] = 'displace', takeover = 'displace',
  get = 'view', glance = 'changes', changes = 'changes',
  list = 'index', count = 'index', survey = 'survey', adopt = 'survey',
  history = 'recall', retain = 'recall', rehearse = 'record',
  -- These work for a user, or on a server, that cannot write.
  reads = {get = true, check = true, glance = true, changes = true, list = true, count = true, survey = true, history = true,
    retain = true},
}
