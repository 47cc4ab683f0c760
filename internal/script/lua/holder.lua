-- What a holder does with its hold: check, renew, release, and reclaim.
--
-- subject  the hold's fence, or "" for whichever hold the holder has
-- ms       for a renewal, the TTL, or "" for the hold's own
-- options  req, the id of a request about a hold that has no process; anyTab
-- Answer   to the check or renewal of a process's lease, the ms left. Otherwise "kept", "early" or "lost".

local DEFAULT_TTL = 60000 -- of a hold that names none, as PHP's
local RECEIPT_TTL = 120000 -- far longer than a client goes on resending
local AFTERWAIT = 1500 -- the pause goes on for this long after each hold that comes back, since more may follow

-- Receipts are for requests that must not run twice, because a second run could end a later hold.
local Receipt = {}

function Receipt.exists(lock, req)
  return Side.get(Side.key(lock, req .. ':done')) == 'ok'
end

function Receipt.leave(lock, req)
  Side.set(Side.key(lock, req .. ':done'), 'ok', RECEIPT_TTL)
end

local function named_hold(lock, holder, fence, options)
  local hold = Lock.hold_of(lock, holder, options.anyTab)
  return hold and (fence == '' or Hold.has(hold, 'fence', fence)) and hold or nil
end

-- A provisional hold is not yet its owner's claim. Old data can bring one back in the claim's place,
-- and it does not say what TTL was asked for.
local function granted_hold(lock, holder, fence, options)
  local hold = named_hold(lock, holder, fence, options)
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
  if options.req and hold.fields.req then
    hold.fields.req = nil -- no request may undo it now
    Lock.rewrite(lock, hold, ms)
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

-- A release names one hold by its fence or its lease's uid, so a resend cannot end a later one. That of
-- a claim without its fence leaves a receipt.
--
-- options  keep, the minimum hold; exit, a job's status; job and remember, to record its success;
--          memorable, for a process's lease that the history is to keep
-- Answer   0 for a process's lease, and otherwise {fence, start}; "ended" if there was nothing to do; or "lost".
function Verbs.release(lock, holder, fence, _, options)
  local is_claim = find(holder, '\n', 1, true)
  local hold, needs_receipt = named_hold(lock, holder, fence, options), is_claim and fence == ''
  if needs_receipt and (lock.held == 0 or Receipt.exists(lock, options.req)) then return {'ended'} end
  -- A resend that finds its success recorded writes it again, for the WAIT behind it.
  local succeeded = options.job and (hold and Hold.parse(hold).fence or Job.success(lock, options.job) == fence and fence)
  if succeeded then Job.record_success(lock, options.job, succeeded, options.remember) end
  if not hold then return succeeded and 0 or View.lost(lock, holder, fence) end

  local fields = (is_claim or options.req or options.keep) and Hold.parse(hold)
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
  Queue.hand_off(lock)
  return (is_claim or options.req) and {tonumber(fields.fence) or 0, fields.since} or 0
end

-- Old data may have holds that have ended since, which have lower fences. A pool of the right kind takes the
-- hold in even if it is full: nobody can tell which of its members are such, and it admits nobody new until
-- they have expired.
local function clear_way(lock, own_hold, fence, limit)
  local is_own_pool = lock.pool and lock.pool.limit == limit
  local rivals = is_own_pool and {own_hold} or Lock.holders(lock, SWEEP_STEP)
  if not is_own_pool and lock.held > #rivals then return false end
  for _, rival in ipairs(rivals) do
    if (tonumber(Hold.parse(rival).fence) or math.huge) >= tonumber(fence) then return false end
  end
  for _, rival in ipairs(rivals) do
    Lock.remove(lock, rival)
    if rival ~= own_hold then History.add(lock.key, rival, 'expired', now) end
    if rival.fields.kind == 'lease' then Pending.notify(rival.fields, '') end
  end
  return true
end

-- Gives a live lease its hold back, with its fence, during the pause. Where the hold is there, it is a renewal.
--
-- subject  the ticket that was granted
-- options  fence, since and waited, of that grant; limit and keep, as in the ticket
-- Answer   the ms left, or "lost"
function Verbs.reclaim(lock, holder, ticket, ms, options)
  local fence, hold = options.fence, Lock.hold_of(lock, holder)
  ms = math.max(tonumber(ms), options.since + (options.keep or 0) - now)
  if hold and Hold.has(hold, 'fence', fence) then
    Lock.extend(lock, hold, math.max(Lock.left(lock, hold), ms))
    return hold.left
  end
  -- Its fence may be there under another uid: the rest of a minimum hold, after a release.
  if not Call.paused or View.note(lock, holder, fence) or Lock.with_fence(lock, fence)
    or lock.held > 0 and not clear_way(lock, hold, fence, options.limit) then
    return View.lost(lock, holder, fence, true)
  end
  Lock.grant(lock, ticket, options.limit, ms, options.waited, fence, options.since)
  record.opens = math.min(math.max(record.opens, now + AFTERWAIT), record.began + LONGEST_PAUSE)
  Record.changed = true
  return ms
end
