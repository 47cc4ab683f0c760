-- Taking locks. "try" takes all of them or none, "any" the first that is free, and "wait" one lock or a place
-- in its queue. "rejoin" is a wait that may have been sent before. Each may run twice, and then finds its own hold.
--
-- subject  the ticket
-- ms       how long a grant lasts
-- options  limit, take, priority, job and quota, as in the ticket; stale, a fence that did not count when it
--          was granted; cap, the most that may be waiting; arrival, the text of an earlier "queued"; address
-- Answer   the fence of a new hold without slots on the only lock asked for; or "granted", with how many of the
--          claims the caller had before; "busy", with the same; "queued", with the place; "removed", with
--          its note; "crowded", "quota", "full", "early" or "done".

local ticket = subject
ms = tonumber(ms)

if options.job and Job.success(lock, options.job) then
  if lock.held > 0 or lock.waiting ~= 0 then perform('leave', lock, holder, ticket, ms, options) end
  return {'done'}
end

-- A resumable request begins again with a try, and may have been removed from a queue meanwhile.
if options.address and (verb == 'try' or verb == 'any') then
  for _, one in ipairs(options.locks or {lock}) do
    local note = Side.get(Queue.removal_key(one, cjson.decode(ticket)))
    if note then return {'removed', {View.brief(one)}, 0, note} end
  end
end

-- On one lock that nobody holds or awaits, a first request comes to a grant.
if verb ~= 'rejoin' and not options.locks and lock.held == 0 and lock.waiting == 0 and not Call.paused then
  local refusal = Quota.refusal(ticket, options, 1)
  if refusal then return refusal end
  local hold, fence = Lock.grant(lock, ticket, options, ms)
  return lock.pool and hold.fields.slots and {'granted', {View.of(lock, {hold}, 0)}} or fence
end

-- Answers a request that finds its own hold: a resend, the confirmation of a hand-off, or an owner who
-- claims again. Any of them may arrive late, so none shortens what another was promised.
local function ask_again(one, hold)
  local fields, request, left = Hold.parse(hold), cjson.decode(ticket), Lock.left(one, hold)
  local is_own = fields.req == request.req
  -- Another primary may have given higher fences since, so a hold that nobody else knows of gets a new one.
  if is_own and options.stale and tonumber(fields.fence) <= tonumber(options.stale) then
    Lock.remove(one, hold)
    return (Lock.grant(one, ticket, options, ms, {waited = fields.waited}))
  end
  -- Only a hand-off, which nobody has been promised, may be cut down to a short TTL.
  local lasts = is_own and request.ttl > 0 and left <= LIVENESS and ms or math.max(left, ms)
  if is_own and request.ttl <= fields.ttl then
    if request.resumable then Lock.refresh(one, hold, lasts) else Lock.extend(one, hold, lasts) end
    one.replaced = one.replaced or lasts < left and not one.pool -- its entry is due too late
    return hold
  end
  -- A new claim lists the requests that were given it, and goes only if they all fail. After a few, or
  -- after a renewal, it has no list and stays.
  if fields.req then
    local requests = Hold.other_requests(fields, request.req)
    requests[#requests + 1] = request.req
    fields.req = #requests <= 4 and table.concat(requests, ' ') or nil
  end
  if not fields.fence then fields.fence, Lock.unentered = format('%d', Record.fence()), Lock.unentered + 1 end
  fields.tab, fields.ttl = request.tab, math.max(fields.ttl or 0, request.ttl)
  fields.note, fields.display, fields.heard = request.note or fields.note, request.display or fields.display, now
  Lock.rewrite(one, hold, lasts)
  return hold
end

-- Whether the request's turn has come. During the pause the queue is ignored, so that a try is told to ask
-- again, and is not refused.
local function is_open(one)
  return (Call.paused or one.waiting == 0 or Queue.open(one).is_first(options.priority)) and Lock.admits(one, options)
end

-- Grants the locks, or gives the caller its own holds again. Nothing is confirmed during the pause,
-- since old data can bring back a hold that was over, and a lease may yet reclaim the lock.
local function take(locks, own_holds, had)
  local views = {}
  for i, one in ipairs(locks) do
    local hold = own_holds[i] and ask_again(one, own_holds[i])
    if not Call.paused then views[i] = View.of(one, {hold or (Lock.grant(one, ticket, options, ms))}, 0) end
  end
  return Call.paused and {'early'} or {'granted', views, had}
end

if verb == 'wait' or verb == 'rejoin' then
  --#include verbs/wait.lua
end

local function try(locks)
  local own_holds, had, wanted, blockers = {}, 0, 0, {}
  for i, one in ipairs(locks) do
    Queue.hand_off(one)
    own_holds[i] = Lock.hold_of(one, holder)
    if own_holds[i] then
      if Hold.parse(own_holds[i]).req ~= cjson.decode(ticket).req then had = had + 1 end
    elseif is_open(one) then
      wanted = wanted + 1
    else
      blockers[#blockers + 1] = View.brief(one)
    end
  end
  if blockers[1] then return {'busy', blockers, had} end
  return wanted > 0 and Quota.refusal(ticket, options, wanted) or take(locks, own_holds, had)
end

local locks = options.locks or {lock}
if verb == 'try' then return try(locks) end

-- The first free lock, unless one is the caller's already.
for _, one in ipairs(locks) do
  local hold = Lock.hold_of(one, holder)
  if hold then return take({one}, {hold}) end
end
local blockers = {}
for i, one in ipairs(locks) do
  local answer = try({one})
  if answer[1] ~= 'busy' then return answer end
  blockers[i] = answer[2][1]
end
return {'busy', blockers}
