-- Compares a client's count of replicas with the highest that this server has had.
-- The first client to see a fall starts the time to settle, and the rest share it.
--
-- KEYS  the stored count.
-- ARGV  the client's count; how long to keep it, in ms; the time to settle, in ms.
-- Reply the ms until writes count again.

local count = tonumber(ARGV[1])
if count >= (tonumber(redis.call('GET', KEYS[1])) or 0) then
  if count > 0 then redis.pcall('SET', KEYS[1], count, 'PX', ARGV[2]) end -- a full server refuses
  return 0
end
local left = math.min(redis.call('PTTL', KEYS[1]), tonumber(ARGV[3]))
redis.call('PEXPIRE', KEYS[1], left)
return left
