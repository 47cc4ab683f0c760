-- A shortcut for the common case: an exclusive lease on a lock that nobody else
-- holds, awaits or watches. It does what the general path would, with fewer
-- commands, and comes first because Lua builds every function below on each call.
--
-- The shortcut argument is empty where only the general path applies. Otherwise
-- it is the TTL of a "try" or "wait", or "-" for a "release".

local first_key = in_cluster and 3 or 2
local unanswered = (#ARGV - 2) / 4

-- Out of memory, Redis checks only a script's first write. So the first is a
-- grant or a probe that changes nothing, never a release.
local unprobed, full = flags:find('g', 1, true), false

do
  -- One command tells that nobody waits for any lock of the batch.
  local crowded = true
  if unanswered > 1 and #KEYS <= 1000 then
    local alive = {}
    for k = first_key + 1, #KEYS, 2 do alive[#alive + 1] = KEYS[k] end
    crowded = call('EXISTS', unpack(alive)) > 0
  end

  local k, i, stamp, ending, n = first_key, 2, nil, nil, 0
  for a = 3, #ARGV, 4 do
    local shortcut = ARGV[a + 3]
    replies[i] = false
    if shortcut == '' or crowded and call('EXISTS', KEYS[k + 1]) > 0 then
      k = k + 2 * ARGV[a + 1] - 2
    elseif shortcut == '-' then
      ending, n = ending or {keys = {}}, n + 1
      ending[n], ending.keys[n] = i, KEYS[k]
    else
      if not stamp then
        read_clock()
        stamp = format(',"since":%d,"localTime":%d}', now, (now - now % 1000) / 1000)
      end
      if not too_young() then
        local fence = upcoming_fence()
        local set = try_call('SET', KEYS[k], format('{"fence":"%d",%s%s', fence, ARGV[a + 2], stamp), 'NX', 'PX', shortcut)
        if not set or set.ok then
          unprobed = false
          if set then replies[i], last_fence, unanswered = fence, fence, unanswered - 1 end
        end
      end
    end
    k, i = k + 2, i + 1
  end

  if unprobed then
    local probe = try_call('SETRANGE', counter, '0', '')
    full = type(probe) == 'table'
    if full and not probe.err:find('OOM', 1, true) then return probe end
  end

  if ending then
    local keys, values, mine = ending.keys, call('MGET', unpack(ending.keys)), 0
    for j = 1, n do
      -- A release's request is how the value starts, if it was written above.
      if values[j] and values[j]:find(ARGV[4 * ending[j] - 3], 1, true) == 2 then
        mine = mine + 1
        keys[mine], replies[ending[j]] = keys[j], 0
      end
    end
    if mine > 0 then call('DEL', unpack(keys, 1, mine)) end
    unanswered = unanswered - mine
  end
end
if unanswered == 0 then return finish() end
if not now then read_clock() end
