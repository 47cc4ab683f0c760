-- What happens to a hold: it is checked, renewed, released, broken or taken over.

local RECEIPT_TTL = 120000 -- far longer than a client goes on resending
local NOTE_TTL = 3600000
local PHP_TTL = 60000

local function named_hold(lock, who)
  local h = hold_of(lock, who)
  return h and (not who.fence or h.fence == who.fence) and h or nil
end

local function held(lock, h)
  return {'ok', {view(lock, {h}, h.kind == 'claim' and 100 or 0)}}
end

-- Runs a request at most once. Run again, it could end a later hold.
local function once(lock, who, action)
  local receipt = side(lock, who.req .. ':done')
  local status = call('GET', receipt)
  if status == 'lost' then return lost(lock, who.kind and who) end
  if status then return {status, {status == 'ok' and view(lock, {}, 0) or refusal_view(lock)}} end
  local reply = action(lock, who)
  if reply[1] ~= 'early' then call('SET', receipt, reply[1], 'PX', RECEIPT_TTL) end
  return reply
end

function verbs.check(locks, who)
  local h = named_hold(locks[1], who)
  return h and held(locks[1], h) or lost(locks[1], who)
end

function verbs.renew(locks, who)
  local lock = locks[1]
  local h = named_hold(lock, who)
  if not h then return lost(lock, who) end
  if revived(h) then return {'early'} end
  local ms = math.max(h.left, who.ttl or h.ttl or PHP_TTL)
  if h.req then
    h.req = nil -- no request may undo it now
    save(lock, h, ms)
  else
    expire_in(lock, h, ms)
  end
  if lock.pool then hand_off(lock) end
  return held(lock, h)
end

-- Leaves a hold in place for a while under an identity that nobody can renew.
local function keep(lock, h, ms)
  if lock.pool then forget_member(lock, h.uid, h.fence) end
  h.uid = h.uid .. ':released'
  save(lock, h, ms)
end

local function release(lock, who)
  local h = named_hold(lock, who)
  if not h then
    return lock.held == 0 and not who.fence and {'ok'} or lost(lock, who)
  end
  local kept = who.keep and h.since + who.keep - now or 0
  if kept > 0 then keep(lock, h, kept) else remove(lock, h) end
  hand_off(lock)
  return h.kind == 'lease' and 0 or {'ok', {view(lock, {h}, 0)}}
end

-- A lease's identity is never used again, so its release needs no receipt.
function verbs.release(locks, who)
  if who.kind == 'lease' then return release(locks[1], who) end
  return once(locks[1], who, release)
end

local function displace(lock, h, who)
  remove(lock, h)
  if h.kind == 'foreign' then return end
  local note = cjson.encode({fence = h.fence, at = now, by = who.owner, display = who.display, reason = who.reason or ''})
  call('SET', note_key(lock, h), note, 'PX', math.max(h.left, NOTE_TTL))
  if h.kind == 'lease' then notify(h, '') end
end

-- Without a fence the break is forced, and ends every hold.
local function break_lock(lock, who)
  if lock.not_string then return {'busy', {refusal_view(lock)}} end
  local holds = who.fence and {hold_with_fence(lock, who.fence)} or holders(lock, -1)
  if who.fence and not holds[1] then return lost(lock) end
  for _, h in ipairs(holds) do displace(lock, h, who) end
  hand_off(lock)
  return {'ok', {view(lock, holds, 0)}}
end

verbs['break'] = function(locks, who)
  return once(locks[1], who, break_lock)
end

local function take_over(lock, who)
  local h = hold_with_fence(lock, who.fence)
  if not h then return lost(lock) end
  if lock.held > 1 then return {'busy', {refusal_view(lock)}} end
  if too_young() then return {'early'} end
  displace(lock, h, who)
  grant(lock, who, who.ttl)
  return {'ok'}
end

function verbs.takeover(locks, who)
  local lock = locks[1]
  local reply = once(lock, who, take_over)
  if reply[1] ~= 'ok' then return reply end
  who.fence = nil -- from here on the request is about its own, new hold
  return verbs.renew(locks, who)
end
