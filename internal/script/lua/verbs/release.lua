-- A release names one hold by its fence or its lease's uid, so a resend cannot end a later one. That of
-- a claim without its fence leaves a receipt.
--
-- subject  the hold's fence, or ""
-- options  req, anyTab and keep, as for a renewal; exit, a job's status; job and remember, to record its success;
--          sent, for a copy (Hold.is_newer); memorable, for a process's lease that the history is to keep
-- Answer   0 for a process's lease, and otherwise {fence, start}; "ended" if there was nothing to do; "early" or "lost".

local fence, is_claim = subject, find(holder, '\n', 1, true)
local has_process, needs_receipt = not is_claim and not options.req, is_claim and fence == ''
local hold = Lock.named_hold(lock, holder, fence, options)
if options.sent then Record.changed = true end -- a real write, for the WAIT behind it
if needs_receipt and (lock.held == 0 and not Call.paused or Receipt.exists(lock, options.req)) then return {'ended'} end

-- During the pause, a hold that is not there may only be missing from the data. A process then reclaims its
-- lease and releases it again. Any other hold is barred by its fence, or without one is asked about again.
-- A success stands even so, and one that is there already is written again.
if not hold then
  local is_missing = Call.paused and not has_process and fence ~= ''
  local recorded = options.job and Job.success(lock, options.job)
  recorded = recorded and (fence == '' or recorded == fence) and recorded
  if (is_missing or options.sent) and not View.note(lock, holder, fence) then
    Bar.set(lock, holder, fence)
    recorded = recorded or options.job and (fence == '' and '0' or fence)
  elseif not recorded and not options.sent then
    return View.lost(lock, holder, fence)
  end
  if recorded then Job.record_success(lock, options.job, recorded, options.remember) end
  return Call.paused and fence == '' and {'early'} or {'ended'}
end

if not has_process and Hold.is_newer(hold, options.sent) then return {'ended'} end
if options.job then Job.record_success(lock, options.job, Hold.parse(hold).fence, options.remember) end

local fields = (not has_process or options.keep) and Hold.parse(hold)
local lasted = fields and now - fields.since
if is_claim or options.memorable or options.req and (fields.role or math.max(lasted, fields.waited or 0) >= MEMORABLE) then
  History.open().add(lock.key, hold, 'released', now, options.exit and '{"exit":' .. options.exit .. '}')
end
if options.keep and options.keep > lasted then
  -- It stays for the rest of its minimum time, under a uid that nobody can renew.
  if lock.pool then Pool.forget(lock, lock.pool, fields) end
  fields.uid, fields.exit = fields.uid .. ':released', options.exit
  Lock.rewrite(lock, hold, options.keep - lasted)
else
  Lock.remove(lock, hold)
end
-- A note about an earlier claim would be taken for one about this.
if is_claim then Pending.values[Lock.note_key(lock, Hold.holder(fields))] = false end
if needs_receipt then Receipt.leave(lock, options.req) end
if Call.paused then Bar.set(lock, holder, Hold.parse(hold).fence) end
Queue.hand_off(lock)
return has_process and 0 or {tonumber(fields.fence) or 0, fields.since}
