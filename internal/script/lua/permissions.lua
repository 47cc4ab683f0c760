-- Finds the commands that dibs needs and the user may not run. Each is tried on a key that does not exist,
-- in a form that changes nothing. Redis checks the number of arguments before the ACL, and the rest after it.
--
-- KEYS   that key
-- Reply  the names of the commands

local TRIALS = {
  'EXISTS', 'GET', 'HDEL a', 'HGET a', 'HINCRBY a a', 'HMGET a', 'HSET a a a', 'MGET', 'PERSIST',
  'PEXPIREAT 1', 'PTTL', 'SCARD', 'SET a a', 'SETRANGE a a', 'SMEMBERS', 'SPOP', 'UNLINK', 'XADD a a a', 'XDEL 0-1', 'XLEN',
  'XRANGE - +', 'XREVRANGE + -', 'XTRIM MAXLEN 0', 'ZADD a a', 'ZCARD', 'ZCOUNT 0 0', 'ZLEXCOUNT - +', 'ZRANGE 0 0',
  'ZRANGEBYLEX - +', 'ZRANGEBYSCORE 0 0', 'ZRANK a', 'ZREM a', 'ZSCORE a',
  'SADD a', 'SREM a', 'MSET a', 'DEL', -- these have no such form, and are undone
}

local lacking = {}
for _, trial in ipairs(TRIALS) do
  local words = {}
  for word in trial:gmatch('%S+') do words[#words + 1] = word end
  local reply = redis.pcall(words[1], KEYS[1], unpack(words, 2))
  local refusal = type(reply) == 'table' and reply.err or ''
  if refusal:find("can't run this command") or refusal:find('no permissions to run') then lacking[#lacking + 1] = words[1] end
end
return lacking
