-- Taking locks. Every verb here may run twice: the second run finds its own hold.

-- A new claim lists the requests that were given it, and goes only if they all
-- fail. After a few, or a renewal, it has no list and stays.
local function without(requests, req)
  local others = {}
  for other in requests:gmatch('%S+') do
    if other ~= req then others[#others + 1] = other end
  end
  return others
end

-- Gives a hold that is asked for again its TTL, counted from now.
local function ask_again(lock, h, who)
  if h.kind == 'lease' then
    if h.ttl == who.ttl then
      expire_in(lock, h, who.ttl)
    else
      h.ttl = who.ttl
      save(lock, h, who.ttl)
    end
    return h
  end
  -- A hand-off may outlast a short TTL; any other expiry only moves later.
  local handed = h.req == who.req and h.left <= LIVENESS
  if h.req then
    local requests = without(h.req, who.req)
    requests[#requests + 1] = who.req
    h.req = #requests <= 4 and table.concat(requests, ' ') or nil
  end
  h.fence = h.fence or next_fence()
  h.since, h.tab, h.ttl = h.since or now, who.tab, who.ttl
  h.note, h.display = who.note or h.note, who.display or h.display
  save(lock, h, handed and who.ttl or math.max(h.left, who.ttl))
  return h
end

local function take(lock, mine, who)
  return view(lock, {mine and ask_again(lock, mine, who) or grant(lock, who, who.ttl)}, 0)
end

local function is_open(lock, who)
  return lock.waiting == 0 and admits(lock, who)
end

local function other_limit(lock, who)
  if lock.pool and who.limit and who.limit ~= lock.pool.limit then return {'limit', {refusal_view(lock)}} end
end

local function no_new_grant()
  if full then return {'full'} end
  if too_young() then return {'early'} end
end

-- Waiters that only the pause holds back say nothing yet about who will win.
local function paused(lock, who)
  return admits(lock, who) and too_young()
end

-- Old data can bring back a claim that was over, on a lock that a lease has had
-- since. So during the pause a claim is not confirmed either.
local function revived(h)
  return h ~= nil and h.kind == 'claim' and too_young()
end

-- All of the locks or none. The number in a refusal counts the claims that the
-- caller had before this request.
function verbs.try(locks, who)
  local mine, had, new, blockers = {}, 0, false, {}
  for i, lock in ipairs(locks) do
    hand_off(lock)
    mine[i] = hold_of(lock, who)
    new = new or not mine[i]
    if revived(mine[i]) then
      return {'early'}
    elseif mine[i] then
      if mine[i].req ~= who.req then had = had + 1 end
    elseif not is_open(lock, who) and not paused(lock, who) then
      local mismatch = other_limit(lock, who)
      if mismatch then return mismatch end
      blockers[#blockers + 1] = refusal_view(lock)
    end
  end
  if #blockers > 0 then return {'busy', blockers, {had}} end
  local refusal = new and no_new_grant()
  if refusal then return refusal end
  local views = {}
  for i, lock in ipairs(locks) do views[i] = take(lock, mine[i], who) end
  return {'ok', views}
end

-- The first free lock, unless one is the caller's already.
function verbs.any(locks, who)
  for _, lock in ipairs(locks) do
    local mine = hold_of(lock, who)
    if mine then return revived(mine) and {'early'} or {'ok', {take(lock, mine, who)}} end
  end
  local blockers = {}
  for i, lock in ipairs(locks) do
    hand_off(lock)
    local mine = hold_of(lock, who)
    if mine then return {'ok', {take(lock, mine, who)}} end
    if is_open(lock, who) or paused(lock, who) then return no_new_grant() or {'ok', {take(lock, nil, who)}} end
    local mismatch = other_limit(lock, who)
    if mismatch then return mismatch end
    blockers[i] = refusal_view(lock)
  end
  return {'busy', blockers, {0}}
end

-- Takes the lock or a place in its queue. Sent again, it is the heartbeat.
function verbs.wait(locks, who, ticket)
  local lock = locks[1]
  load_queue(lock)
  local queued = is_queued(lock, ticket)
  if queued then stay_alive(lock, ticket) end
  hand_off(lock, ticket)
  local mine = hold_of(lock, who)
  if revived(mine) then return {'early'} end
  local mismatch = not mine and other_limit(lock, who)
  if mine or mismatch then
    dequeue(lock, ticket)
    return mismatch or {'ok', {take(lock, mine, who)}}
  end
  if not queued then
    if full then return {'full'} end
    if is_open(lock, who) and not too_young() then return {'ok', {take(lock, nil, who)}} end
    enqueue(lock, ticket)
    stay_alive(lock, ticket)
  end
  call('PEXPIRE', lock.queue, LIVENESS)
  local place = call('ZRANK', lock.queue, ticket) + 1
  return {paused(lock, who) and 'early' or 'queued', {view(lock, holders(lock, 3), 0)}, {place, now + LIVENESS}}
end

-- Undoes a request that failed: its place, and any hold that it alone created.
function verbs.leave(locks, who, ticket)
  for _, lock in ipairs(locks) do
    load_queue(lock)
    dequeue(lock, ticket)
    local mine = hold_of(lock, who)
    if mine and mine.req == who.req then
      remove(lock, mine)
    elseif mine and mine.req and mine.left > 0 then
      mine.req = table.concat(without(mine.req, who.req), ' ')
      save(lock, mine, mine.left)
    end
    hand_off(lock)
  end
  return {'ok'}
end
