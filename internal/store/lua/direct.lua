-- Answers the commonest requests without decoding any JSON, which would cost more than all
-- the rest: those about an exclusive hold on a lock that nobody else holds or awaits.
-- Whatever it is not sure of, it passes on to verbs.lua.
--
-- ARGV  "direct"; the verb; the kind of hold; the term; a count N. The term is the TTL, or
--       for a release "long" (held.lua), "receipt" if it names no fence, or "".
--       Then come columns of N each: lock keys, which all differ; their "alive" keys; the
--       requests, without the closing brace. A check, renewal or release has two more: what
--       the hold starts with, and the text that it has just before its "since". So has a
--       reclaim: the lease's uid, and the further arguments.

local batch, Ledger = use 'batch', use 'ledger'

local function pass_on(verb, k, n)
  local more = verb == 'reclaim' and ARGV[k + 4 * n] or ''
  return (use 'verbs').answer(verb, ARGV[k + 2 * n] .. '}', more, ARGV[k], ARGV[k + n])
end

-- This and the next answer the n operations whose keys start at ARGV[first], in order. If they
-- fail or give up, those without a reply have not happened.
local function grant(verb, kind, ms, first, n, replies)
  if batch.paused or batch.full or batch.noted and kind == 'claim' then return end
  local ARGV, try_call, locks, counter, at = ARGV, redis.pcall, batch.locks, batch.sys .. 'fence', #replies - first + 1
  local all_free = n > 1 and not batch.cluster and try_call('EXISTS', unpack(ARGV, first, first + 2 * n - 1)) == 0
  for k = first, first + n - 1 do
    local key, alive, guard = ARGV[k], ARGV[k + n], ARGV[k]
    if batch.cluster then guard, counter = (use 'slot').keys(alive) end
    if not (locks and locks[key]) and (all_free or try_call('EXISTS', key, alive, guard) == 0) then
      local fence = Ledger.next_fence(counter)
      local value = Ledger.value(ARGV[k + 2 * n], fence)
      Ledger.write(key, value, ms, true)
      Ledger.enter(key, alive, value, ms, true, true)
      replies[at + k] = fence
    else
      replies[at + k] = pass_on(verb, k, n)
    end
  end
end

local function keep_or_release(verb, kind, term, first, n, replies)
  local ARGV, call, try_call, locks, before = ARGV, redis.call, redis.pcall, batch.locks, first - 1
  local Receipt, find = term == 'receipt' and use 'receipt', string.find
  local quiet = not batch.cluster and try_call('EXISTS', unpack(ARGV, first + n, before + 2 * n)) == 0
  local values = quiet and n > 1 and call('MGET', unpack(ARGV, first, before + n)) or {nil}

  -- A hold is surely the caller's if it has both texts, and nothing but its times after them.
  local times, own, count, receipts = #Ledger.times(batch.now) + 1, {nil}, 0, Receipt and {}
  for i = 1, n do
    local key, alive, value = ARGV[before + i], ARGV[before + n + i], values[i]
    if value == nil and (quiet or try_call('EXISTS', alive, batch.cluster and (use 'slot').keys(alive) or alive) == 0) then
      value = call('GET', key)
    end
    local mark = ARGV[before + 4 * n + i]
    local sure = value and not (locks and locks[key]) and find(value, ARGV[before + 3 * n + i], 1, true) == 1
      and find(value, mark, -times - #mark, true) == #value - times - #mark + 1
    if sure and Receipt then
      receipts[i] = Receipt.key(alive, ARGV[before + 2 * n + i]:match('^:"([^"]+)', #ARGV[before + 3 * n + i] + 1))
      sure = not Receipt.exists(receipts[i])
    end
    values[i] = sure and value
    if sure then count, own[count + 1] = count + 1, key end
  end
  if verb == 'release' then
    local step = batch.cluster and 1 or n -- one command cannot name two slots
    for i = 1, count, step do call('DEL', unpack(own, i, math.min(i + step - 1, count))) end
  end

  local at, h, ending, memorable = #replies, {kind = kind, since = 0, value = ''}, nil, false
  for i = 1, n do
    local key, alive, value, reply = ARGV[before + i], ARGV[before + n + i], values[i], nil
    if value and verb == 'release' then
      Ledger.changed(key, alive, value)
      if not (ending and find(value, ending, -times, true)) then -- holds that began together often end together
        ending = value:sub(-times)
        h.since = tonumber(ending:sub(1, find(ending, ',', 1, true) - 1))
        memorable = term == 'long' or Ledger.is_memorable(h)
      end
      h.value = value
      if memorable then (use 'history').add(key, h, 'released', batch.now) end
      if Receipt then Receipt.leave(receipts[i]) end
      reply = kind == 'claim' and {tonumber(value:match('^%d+', find(value, ',"fence":"', 1, true) + 10)), h.since} or 0
    elseif value then
      reply = call('PTTL', key)
      if verb == 'renew' then
        reply = reply <= tonumber(term) and tonumber(term)
        if reply then
          Ledger.write(key, value, term)
          Ledger.enter(key, alive, value, term)
        end
      end
    end
    replies[at + i] = reply or pass_on(verb, before + i, n)
  end
end

-- Answers the run at ARGV[a], and gives where the next operation starts.
return function(a, replies)
  local verb, first, n, earlier = ARGV[a + 1], a + 5, tonumber(ARGV[a + 4]), #replies
  local is_grant = verb == 'wait' or verb == 'try'
  local answer = is_grant and grant or verb == 'reclaim' and (use 'reclaim').run or keep_or_release
  if not batch.unwritable then pcall(answer, verb, ARGV[a + 2], ARGV[a + 3], first, n, replies, pass_on) end
  for k = first + #replies - earlier, first + n - 1 do replies[#replies + 1] = pass_on(verb, k, n) end
  return first + n * (is_grant and 3 or 5)
end
