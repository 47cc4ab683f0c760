-- Makes one step through a pool, after which each member that it has met has an entry in the new index, or has
-- gone. Format 1 leaves expired members lying, and a pool's keys go only with their last member.
--
-- KEYS   "index:due"
-- ARGV   SYS; the lock's id and key; the fence of the pool's marker, or "" for the present pool; the cursor
-- Reply  that of ZSCAN, without members

local call = redis.call
local sys, id, key, fence, cursor = unpack(ARGV)

if fence == '' then
  local marker = call('MGET', key)[1] or ''
  fence = marker:find('"kind":"pool"', 1, true) and marker:match('"fence":"(%d+)"')
  if not fence then return {'0', {}} end
end
call('PERSIST', KEYS[1]) -- a first write that a full server accepts lets the others through

local clock = call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)
local holds, expiries = sys .. id .. ':' .. fence .. ':holds', sys .. id .. ':' .. fence .. ':expiries'
local step = call('ZSCAN', expiries, cursor, 'COUNT', 256)
for i = 1, #step[2], 2 do
  local uid, expiry = step[2][i], tonumber(step[2][i + 1])
  local ok, member = pcall(cjson.decode, call('HGET', holds, uid) or '')
  local entry = ok and table.concat({id, member.owner, member.fence, fence}, '\n')
  if entry and (expiry >= now or call('ZSCORE', KEYS[1], entry)) then
    call('ZADD', KEYS[1], 'NX', 0, entry) -- the sweep does the rest
  elseif expiry < now then -- the old index has its copy, if it is yet to be recorded
    call('ZREM', expiries, uid)
    call('HDEL', holds, uid, ok and member.fence or uid)
  end
end
return {step[1], {}}
