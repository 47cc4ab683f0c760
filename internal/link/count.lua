-- Compares the replicas that a client counts with those that this server has had.
-- The first client to miss one starts the time to settle, and the rest share it.
--
-- KEYS  the stored addresses.
-- ARGV  the client's, separated by spaces; how long to keep them, and the time to
--       settle, in ms.
-- Reply the ms until writes count again.

for address in (redis.call('GET', KEYS[1]) or ''):gmatch('%S+') do
  if not (' ' .. ARGV[1] .. ' '):find(' ' .. address .. ' ', 1, true) then
    local left = math.min(redis.call('PTTL', KEYS[1]), tonumber(ARGV[3]))
    redis.call('PEXPIRE', KEYS[1], left)
    return left
  end
end
if ARGV[1] ~= '' then redis.pcall('SET', KEYS[1], ARGV[1], 'PX', ARGV[2]) end -- a full server refuses
return 0
