-- What a holder does with its hold: check, renew and release.
--
-- subject  the hold's fence, or "" for whichever hold the holder has
-- ms       for a renewal, the TTL, or "" for the hold's own
-- options  req, the id of a request about a hold that has no process; anyTab; keep, the minimum hold
-- Answer   to the check or renewal of a process's lease, the ms left. Otherwise "kept", "early" or "lost".

local DEFAULT_TTL = 60000 -- of a hold that names none, as PHP's

-- A provisional hold is not yet its owner's claim. Old data can bring one back in the claim's place,
-- and it does not say what TTL was asked for.
local function granted_hold(lock, holder, fence, options)
  local hold = Lock.named_hold(lock, holder, fence, options)
  local fields = hold and options.req and Hold.parse(hold)
  return not (fields and fields.kind == 'claim' and fields.ttl == 0) and hold or nil
end

-- Old data can bring back a claim that was over, so the pause confirms none.
local function confirm(lock, hold, options)
  if not options.req then return Lock.left(lock, hold) end
  return Call.paused and {'early'} or {'kept', {View.of(lock, {hold}, 100)}}
end

function Verbs.check(lock, holder, fence, _, options)
  local hold = granted_hold(lock, holder, fence, options)
  return hold and confirm(lock, hold, options) or View.lost(lock, holder, fence)
end

function Verbs.renew(lock, holder, fence, ms, options)
  local hold = granted_hold(lock, holder, fence, options)
  if not hold then return View.lost(lock, holder, fence) end
  ms = math.max(Lock.left(lock, hold), tonumber(ms) or Hold.parse(hold).ttl or DEFAULT_TTL)
  if options.req or options.keep then
    Hold.parse(hold).req = nil -- no request may undo it now
    Lock.refresh(lock, hold, ms)
  else
    Lock.extend(lock, hold, ms)
  end
  if lock.pool then Queue.hand_off(lock) end
  return confirm(lock, hold, options)
end

-- Leaves a released hold in place for the rest of its minimum time, under a uid that nobody can renew.
local function keep(lock, hold, ms, exit)
  local fields = hold.fields
  if lock.pool then Pool.forget(lock, lock.pool, fields) end
  fields.uid, fields.exit = fields.uid .. ':released', exit
  Lock.rewrite(lock, hold, ms)
end

-- Answers the release of a hold that is not there. During the pause it may only be missing from the data. A
-- process then reclaims its lease and releases it again. Any other hold is barred by its fence, or without
-- one is asked about again. A success stands even so, and one that is there already is written again.
local function release_missing(lock, holder, fence, options, has_process)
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

-- A release names one hold by its fence or its lease's uid, so a resend cannot end a later one. That of
-- a claim without its fence leaves a receipt.
--
-- options  exit, a job's status; job and remember, to record its success; sent, for a copy; memorable, for a
--          process's lease that the history is to keep
-- Answer   0 for a process's lease, and otherwise {fence, start}; "ended" if there was nothing to do; or "lost".
function Verbs.release(lock, holder, fence, _, options)
  local is_claim = find(holder, '\n', 1, true)
  local has_process, needs_receipt = not is_claim and not options.req, is_claim and fence == ''
  local hold = Lock.named_hold(lock, holder, fence, options)
  if options.sent then Record.changed = true end -- a real write, for the WAIT behind it
  if needs_receipt and (lock.held == 0 and not Call.paused or Receipt.exists(lock, options.req)) then return {'ended'} end
  if not hold then return release_missing(lock, holder, fence, options, has_process) end
  if not has_process and Hold.is_newer(hold, options.sent) then return {'ended'} end
  if options.job then Job.record_success(lock, options.job, Hold.parse(hold).fence, options.remember) end

  local fields = (not has_process or options.keep) and Hold.parse(hold)
  local lasted = fields and now - fields.since
  if is_claim or options.memorable or options.req and (fields.role or math.max(lasted, fields.waited or 0) >= 1000) then
    History.add(lock.key, hold, 'released', now, options.exit and '{"exit":' .. options.exit .. '}')
  end
  if options.keep and options.keep > lasted then
    keep(lock, hold, options.keep - lasted, options.exit)
  else
    Lock.remove(lock, hold)
  end
  -- A note about an earlier claim would be taken for one about this.
  if is_claim then Pending.values[Lock.note_key(lock, Hold.holder(fields))] = false end
  if needs_receipt then Receipt.leave(lock, options.req) end
  if Call.paused then Bar.set(lock, holder, Hold.parse(hold).fence) end
  Queue.hand_off(lock)
  return has_process and 0 or {tonumber(fields.fence) or 0, fields.since}
end
