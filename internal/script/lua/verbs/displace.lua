-- Ending someone else's hold: a break, or a take-over.
--
-- subject  a ticket that says who does it; for a take-over, that of the claim to make
-- options  fence, of the hold to end, without which a break ends all; reason; routine, to record it as a release;
--          sent, for the copy of a break (Hold.is_newer)
-- Answer   "ended" with the holds, or with the number 1 for a resend; for a take-over, that of a renewal;
--          "lost", "busy", "early" or "quota"

local NOTE_TTL = HOUR
local MOST_BROKEN = 256 -- members of a pool that a forced break records and tells one by one
local request = cjson.decode(subject)

local function note_text(fence)
  return cjson.encode({fence = fence, at = now, by = request.owner, display = request.display, reason = options.reason or ''})
end

local function displace(hold, outcome)
  local fields = Hold.parse(hold)
  local note = not options.routine and note_text(fields.fence) or nil
  History.open().add(lock.key, hold, note and outcome or 'released', now, note)
  if note and fields.kind ~= 'foreign' then
    Side.set(Lock.note_key(lock, Hold.holder(fields)), note, math.max(Lock.left(lock, hold), NOTE_TTL))
  end
  Lock.remove(lock, hold)
  Bar.set(lock, '', fields.fence)
  if fields.kind == 'lease' then Pending.notify(fields.uid, '') end
end

if verb == 'takeover' then
  if not Receipt.exists(lock, request.req) then
    local hold = Lock.with_fence(lock, options.fence)
    if not hold then return Call.paused and {'early'} or View.lost(lock) end
    if lock.held > 1 then return {'busy', {View.brief(lock)}} end
    if Call.paused then return {'early'} end
    if options.quota and Hold.parse(hold).owner ~= request.owner and Quota.is_exceeded(request.owner, options.quota, 1) then
      return {'quota'}
    end
    displace(hold, 'taken-over')
    Lock.grant(lock, subject, request, tonumber(ms))
    Receipt.leave(lock, request.req)
  end
  return perform('renew', lock, holder, '', ms, {req = request.req})
end

if options.sent then Record.changed = true end -- a real write, for the WAIT behind it
local receipt = request.req .. (options.fence or '') -- a forced break has a copy for each hold that it ended
if Receipt.exists(lock, receipt) then return {'ended', {}, 1} end
if Call.paused and not options.fence and not lock.hold then return {'early'} end -- more may come back
if lock.not_string then return {'busy', {View.brief(lock)}} end

local holds, found = {}, options.fence and {Lock.with_fence(lock, options.fence)} or Lock.holders(lock, MOST_BROKEN)
for _, hold in ipairs(found) do holds[#holds + 1] = not Hold.is_newer(hold, options.sent) and hold or nil end
if options.fence and not found[1] then
  if not options.sent then return Call.paused and {'early'} or View.lost(lock) end
  Bar.set(lock, '', options.fence)
end
local view = View.of(lock, holds, 0)
for _, hold in ipairs(holds) do displace(hold, 'broken') end

-- The rest of a large pool goes at once, with one note for all the fences so far. Its members find out at their
-- next check, and the sweep takes out their entries when those are due.
if lock.pool and not options.fence and not options.sent then
  if not options.routine then
    Side.set(Side.key(lock, 'broken'), note_text(format('%d', Record.fence())), math.max(lock.pool.marker.expires - now, NOTE_TTL))
  end
  run('UNLINK', lock.pool.holds, lock.pool.expiries)
  lock.pool, lock.held = nil, 0
  Lock.change(lock)
end
Receipt.leave(lock, receipt)
Queue.hand_off(lock)
return {'ended', {view}}
