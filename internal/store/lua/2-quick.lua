-- A shortcut for the common case: an exclusive lease on a lock that nobody else
-- holds, awaits or watches. It does what the general path would, and comes first
-- because Lua builds every function below anew on each call.
--
-- The shortcut argument is the TTL for "try" and "wait", the start of the stored
-- value for "release", and empty where only the general path applies.

local rest -- {reply index, first key, first argument} of each operation left over
do
  local k, stamp = flags:find('c', 1, true) and 3 or 2, nil
  for a = 3, #ARGV, 4 do
    local key, shortcut, reply = KEYS[k], ARGV[a + 3], false
    if shortcut ~= '' then
      if ARGV[a] == 'release' then
        local value = try_call('GET', key)
        if type(value) == 'string' and value:sub(1, #shortcut) == shortcut and call('EXISTS', KEYS[k + 1]) == 0 then
          call('DEL', key)
          reply = 0
        end
      elseif not full and call('EXISTS', key, KEYS[k + 1]) == 0 and not too_young() then
        reply = next_fence()
        stamp = stamp or format(',"since":%d,"localTime":%s}', now, clock[1])
        call('SET', key, format('{"fence":"%d",', reply) .. ARGV[a + 2]:sub(2, -2) .. stamp, 'PX', shortcut)
      end
    end
    replies[#replies + 1] = reply
    if not reply then
      rest = rest or {}
      rest[#rest + 1] = {#replies, k, a}
    end
    k = k + 2 * ARGV[a + 1]
  end
end
if not rest then return finish() end
