-- Taking locks: try, any, wait, and leave, which undoes them. Each may run twice, and then finds its own hold.
-- "rejoin" is a wait that may have been sent before.
--
-- subject  the ticket
-- ms       how long a grant lasts
-- options  limit, take, priority, job and quota, as in the ticket; stale, a fence that did not count when it
--          was granted; cap, the most that may be waiting; arrival, the text of an earlier "queued"; address
-- Answer   the fence of a new hold without slots on the only lock asked for; or "granted", with how many of the
--          claims the caller had before; "busy", with the same; "queued", with the place; "removed", with
--          its note; "crowded", "quota", "full", "early" or "done".

-- A new claim lists the requests that were given it, and goes only if they all fail. After a few, or
-- after a renewal, it has no list and stays.
local function without(requests, req)
  local others = {}
  for other in requests:gmatch('%S+') do
    if other ~= req then others[#others + 1] = other end
  end
  return others
end

-- Answers a request that finds its own hold: a resend, the confirmation of a hand-off, or an owner who
-- claims again. Any of them may arrive late, so none shortens what another was promised.
local function ask_again(lock, hold, ticket, ms, options)
  local fields, request, left = Hold.parse(hold), cjson.decode(ticket), Lock.left(lock, hold)
  local is_own = fields.req == request.req
  -- Another primary may have given higher fences since, so a hold that nobody else knows of gets a new one.
  if is_own and options.stale and tonumber(fields.fence) <= tonumber(options.stale) then
    Lock.remove(lock, hold)
    return (Lock.grant(lock, ticket, options, ms, {waited = fields.waited}))
  end
  -- Only a hand-off, which nobody has been promised, may be cut down to a short TTL.
  if not (is_own and request.ttl > 0 and left <= LIVENESS) then ms = math.max(left, ms) end
  if is_own and request.ttl <= fields.ttl then
    if request.resumable then Lock.refresh(lock, hold, ms) else Lock.extend(lock, hold, ms) end
    lock.replaced = lock.replaced or ms < left and not lock.pool -- its entry is due too late
    return hold
  end
  if fields.req then
    local requests = without(fields.req, request.req)
    requests[#requests + 1] = request.req
    fields.req = #requests <= 4 and table.concat(requests, ' ') or nil
  end
  if not fields.fence then fields.fence, Lock.unentered = format('%d', Record.fence()), Lock.unentered + 1 end
  fields.tab, fields.ttl = request.tab, math.max(fields.ttl or 0, request.ttl)
  fields.note, fields.display, fields.heard = request.note or fields.note, request.display or fields.display, now
  Lock.rewrite(lock, hold, ms)
  return hold
end

-- Why that many new holds cannot be made just now, if they cannot.
local function obstacle(ticket, options, count)
  if Call.full then return {'full'} end
  if options.quota and Sweep.exceeds_quota(cjson.decode(ticket).owner, options.quota, count) then return {'quota'} end
end

-- Whether the request's turn has come. During the pause the queue is ignored, so that a try is told to ask
-- again, and is not refused.
local function is_open(lock, options)
  return (Call.paused or Queue.is_first(lock, options.priority)) and Lock.admits(lock, options)
end

-- Grants the locks, or gives the caller its own holds again. Nothing is confirmed during the pause,
-- since old data can bring back a hold that was over, and a lease may yet reclaim the lock.
local function take(locks, own_holds, ticket, ms, options, had)
  local views = {}
  for i, lock in ipairs(locks) do
    local hold = own_holds[i] and ask_again(lock, own_holds[i], ticket, ms, options)
    if not Call.paused then
      views[i] = View.of(lock, {hold or (Lock.grant(lock, ticket, options, ms))}, 0)
    end
  end
  return Call.paused and {'early'} or {'granted', views, had}
end

-- The attempts of a resumable request have one id, so its leave says when it was sent, and spares what a
-- later attempt has been promised.
function Verbs.leave(first, holder, ticket, _, options)
  local req = cjson.decode(ticket).req
  for _, lock in ipairs(options.locks or {first}) do
    Queue.open(lock)
    Queue.leave(lock, ticket)
    local hold = Lock.hold_of(lock, holder)
    local fields = hold and Hold.parse(hold)
    local may_undo = hold and not (fields.ttl ~= 0 and Hold.is_newer(hold, options.sent))
    if may_undo and fields.req == req then
      Lock.remove(lock, hold)
    elseif may_undo and fields.req and Lock.left(lock, hold) > 0 then
      fields.req = table.concat(without(fields.req, req), ' ')
      Lock.rewrite(lock, hold, hold.left)
    end
    Queue.hand_off(lock)
  end
  return {'ended'}
end

-- All of the locks, or none.
local function try(locks, holder, ticket, ms, options)
  local own_holds, had, wanted, blockers = {}, 0, 0, {}
  for i, lock in ipairs(locks) do
    Queue.hand_off(lock)
    own_holds[i] = Lock.hold_of(lock, holder)
    if own_holds[i] then
      if Hold.parse(own_holds[i]).req ~= cjson.decode(ticket).req then had = had + 1 end
    elseif is_open(lock, options) then
      wanted = wanted + 1
    else
      blockers[#blockers + 1] = View.brief(lock)
    end
  end
  if blockers[1] then return {'busy', blockers, had} end
  return wanted > 0 and obstacle(ticket, options, wanted) or take(locks, own_holds, ticket, ms, options, had)
end

-- The first free lock, unless one is the caller's already.
local function any(locks, holder, ticket, ms, options)
  for _, lock in ipairs(locks) do
    local hold = Lock.hold_of(lock, holder)
    if hold then return take({lock}, {hold}, ticket, ms, options) end
  end
  local blockers = {}
  for i, lock in ipairs(locks) do
    local answer = try({lock}, holder, ticket, ms, options)
    if answer[1] ~= 'busy' then return answer end
    blockers[i] = answer[2][1]
  end
  return {'busy', blockers}
end

-- Waiters that arrive in one call still arrive in an order.
local last_arrival = 0

-- Gives the ticket its place unless it has one, and applies the rules for superseding. Gives the waiter's first
-- arrival; or nil and the refusal; or nothing if it needs no place, because the lock is there for it.
local function take_place(lock, ticket, options)
  local waiter, score = cjson.decode(ticket), Queue.score(lock, ticket)
  local note = not score and Removal.note(lock, waiter)
  local earlier_score, arrival = Queue.recall_place(lock, waiter)
  arrival = tonumber(arrival or options.arrival)
  local is_newcomer = not score and not arrival
  local next_arrival = math.max(last_arrival + 1, now_us)
  arrival = arrival or next_arrival

  local replaced, successor = {}, nil
  if not note then replaced, successor = Removal.rivals(lock, ticket, waiter, arrival) end
  if successor then note = Removal.remove(lock, ticket, 'superseded', cjson.decode(successor)) end
  if note then return nil, {'removed', {View.brief(lock)}, 0, note} end
  if is_newcomer and options.cap and lock.waiting - #replaced >= options.cap and not is_open(lock, options) then
    return nil, {'crowded', {View.brief(lock)}}
  end
  local refusal = not score and obstacle(ticket, options, 1)
  if refusal then return nil, refusal end

  for _, other in ipairs(replaced) do Removal.remove(lock, other, 'superseded', waiter) end
  if lock.waiting == 0 and not Call.paused and Lock.admits(lock, options) then return end
  last_arrival, score = next_arrival, score or Queue.join(lock, ticket, options.priority, earlier_score)
  if waiter.resumable then Queue.remember_place(lock, waiter, score, arrival, options.address) end
  return arrival
end

-- The lock, or a place in its queue. Sent again, it is the waiter's heartbeat.
local function wait(locks, holder, ticket, ms, options)
  local lock = locks[1]
  Queue.open(lock)
  if Queue.score(lock, ticket) then Queue.heartbeat(lock, ticket) end
  Queue.hand_off(lock, ticket)
  local hold, arrival, refusal = Lock.hold_of(lock, holder), nil, nil
  if not hold then
    arrival, refusal = take_place(lock, ticket, options)
    Queue.hand_off(lock, ticket)
    hold = Lock.hold_of(lock, holder)
  end
  if refusal then return refusal end
  if hold or not arrival then
    Queue.leave(lock, ticket)
    return take(locks, {hold}, ticket, ms, options)
  end
  if Call.paused and Lock.admits(lock, options) then return {'early', {}, 0, format('%d', arrival)} end
  local place = run('ZRANK', lock.queue, ticket) or 0
  return {'queued', {View.of(lock, Lock.holders(lock, 3), 0)}, place + 1, format('%d', arrival)}
end

-- A resumable request begins again with a try, and may have been removed from a queue meanwhile.
local function removal(locks, ticket)
  for _, lock in ipairs(locks) do
    local note = Removal.note(lock, cjson.decode(ticket))
    if note then return {'removed', {View.brief(lock)}, 0, note} end
  end
end

-- What the verbs share: a job that is done needs no lock, and on one lock that nobody holds or awaits, a
-- first request comes to a grant.
local function acquiring(contend, is_first_request)
  return function(lock, holder, ticket, ms, options)
    ms = tonumber(ms)
    if options.job and Job.success(lock, options.job) then
      if lock.held > 0 or lock.waiting ~= 0 then Verbs.leave(lock, holder, ticket, ms, options) end
      return {'done'}
    end
    local removed = options.address and contend ~= wait and removal(options.locks or {lock}, ticket)
    if removed then return removed end
    if not is_first_request or options.locks or lock.held > 0 or lock.waiting ~= 0 or Call.paused then
      return contend(options.locks or {lock}, holder, ticket, ms, options)
    end
    local refusal = obstacle(ticket, options, 1)
    if refusal then return refusal end
    local hold, fence = Lock.grant(lock, ticket, options, ms)
    return lock.pool and hold.fields.slots and {'granted', {View.of(lock, {hold}, 0)}} or fence
  end
end

Verbs.try, Verbs.any, Verbs.wait = acquiring(try, true), acquiring(any, true), acquiring(wait, true)
Verbs.rejoin = acquiring(wait, false)
