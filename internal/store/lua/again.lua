-- A request that finds its own hold: a resend, the confirmation of a hand-off, or an owner
-- who claims again. Any of them may arrive late, so none shortens what another was promised.

local Lock, Acquire = use 'lock', use 'acquire'

local Again = {}

-- A new claim lists the requests that were given it, and goes only if they all fail.
-- After a few, or a renewal, it has no list and stays.
function Again.without(requests, req)
  local others = {}
  for other in requests:gmatch('%S+') do
    if other ~= req then others[#others + 1] = other end
  end
  return others
end

-- more.stale is a fence that did not count when it was granted. Another primary may
-- have given higher ones since, so a hold that nobody else knows of gets a new one.
function Again.ask(lock, h, who, ticket, more)
  local left, lasts, own = Lock.left(lock, h), Acquire.lasts(who), h.req == who.req
  if own and more.stale and tonumber(h.fence) <= tonumber(more.stale) then
    Lock.remove(lock, h)
    return Lock.grant(lock, cjson.decode(ticket), ticket, lasts, nil, nil, h.waited)
  end
  -- Only a hand-off, which nobody has been promised, may be cut down to a short TTL.
  local ms = own and who.ttl > 0 and left <= LIVENESS and lasts or math.max(left, lasts)
  if own and who.ttl <= h.ttl then
    Lock.store(lock, h, ms)
    return h
  end
  if h.req then
    local requests = Again.without(h.req, who.req)
    requests[#requests + 1] = who.req
    h.req = #requests <= 4 and table.concat(requests, ' ') or nil
  end
  h.fence = h.fence or string.format('%d', ((use 'ledger').mint(lock.counter, '')))
  h.tab, h.ttl = who.tab, math.max(h.ttl or 0, who.ttl)
  h.note, h.display = who.note or h.note, who.display or h.display;
  (use 'edit').save(lock, h, ms)
  return h
end

return Again
