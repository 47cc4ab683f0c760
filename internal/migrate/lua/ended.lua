-- Tells the new index of exclusive holds that a released client has ended. Their entries become due, so that
-- they stop counting against a quota. Their copies go, which would be taken for holds that have expired.
--
-- KEYS   "index:due"
-- ARGV   SYS; then for each hold, its lock's id, its owner and its fence

redis.call('PERSIST', KEYS[1]) -- a first write that a full server accepts lets the others through
for at = 2, #ARGV, 3 do
  local id, owner, fence = unpack(ARGV, at, at + 2)
  local copy = ARGV[1] .. id .. ':copy'
  redis.call('ZADD', KEYS[1], 'XX', 0, id .. '\n' .. owner)
  if (redis.call('MGET', copy)[1] or ''):find('"fence":"' .. fence .. '"', 1, true) then redis.call('DEL', copy) end
end
return 0
