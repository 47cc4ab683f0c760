-- Ending someone else's hold: a break, or a take-over.
--
-- Request  who does it; for a take-over, also the claim to make.
-- More     fence, of the hold to end, without which a break ends all; reason;
--          routine, to record it as a release; quota.

local batch, Lock, Side, View = use 'batch', use 'lock', use 'side', use 'view'
local History, Receipt = use 'history', use 'receipt'

local NOTE_TTL = 3600000

-- A claim's note goes with its owner's next claim. The record says whether there may be any.
local function leave_note(lock, h, note, ms)
  Side.set(Side.note_key(lock, h), cjson.encode(note), ms)
  if h.kind == 'claim' then
    local record = (use 'record').change()
    record.noted, batch.noted = math.max(record.noted or 0, batch.now + ms), true
  end
end

local function displace(lock, h, who, more, outcome)
  local left = Lock.left(lock, h)
  Lock.remove(lock, h)
  if more.routine then
    History.add(lock.key, h, 'released', batch.now)
  else
    local note = {fence = h.fence, at = batch.now, by = who.owner, display = who.display, reason = more.reason or ''}
    History.add(lock.key, h, outcome, batch.now, cjson.encode(note))
    if h.kind ~= 'foreign' then leave_note(lock, h, note, math.max(left, NOTE_TTL)) end
  end
  if h.kind == 'lease' then Side.notify(h, '') end
end

local Displace = {}

Displace['break'] = function(locks, who, _, more)
  local lock, receipt = locks[1], Receipt.key(locks[1].alive, who.req)
  if Receipt.exists(receipt) then return {status = 'ended', resent = true} end
  if lock.not_string then return {status = 'busy', locks = {View.brief(lock)}} end
  local holds = more.fence and {View.with_fence(lock, more.fence)} or View.holders(lock, -1)
  if more.fence and not holds[1] then return View.lost(lock) end
  local view = View.of(lock, holds, 0)
  for _, h in ipairs(holds) do displace(lock, h, who, more, 'broken') end
  Receipt.leave(receipt);
  (use 'queue').hand_off(lock)
  return {status = 'ended', locks = {view}}
end

function Displace.takeover(locks, who, ticket, more)
  local lock, receipt = locks[1], Receipt.key(locks[1].alive, who.req)
  if not Receipt.exists(receipt) then
    local h = View.with_fence(lock, more.fence)
    if not h then return View.lost(lock) end
    if lock.held > 1 then return {status = 'busy', locks = {View.brief(lock)}} end
    if batch.paused then return {status = 'early'} end
    if more.quota and h.owner ~= who.owner and (use 'index').exceeds(who.owner, more.quota, 1) then return {status = 'quota'} end
    displace(lock, h, who, more, 'taken-over')
    Lock.grant(lock, cjson.decode(ticket), ticket, who.ttl)
    Receipt.leave(receipt)
  end
  return (use 'held').renew(locks, who)
end

return Displace
