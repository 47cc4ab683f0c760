-- Raises a partition's fence counter.
--
-- KEYS   that counter
-- ARGV   a fence; then any keys to take further ones from: counters of slots, and records with a floor

local clock = redis.call('TIME')
local now_us = clock[1] * 1000000 + clock[2]
local highest, behind = tonumber(ARGV[1]), {}

for i, value in ipairs(ARGV[2] and redis.call('MGET', unpack(ARGV, 2)) or {}) do
  local counter = tonumber(value)
  local fence = counter or value and tonumber(value:match('"floor":"(%d+)"')) or 0
  if fence < 2 ^ 53 then highest = math.max(highest, fence) end
  -- Behind the clock, a counter tells a released client nothing.
  if counter and counter < now_us then behind[#behind + 1] = ARGV[i + 1] end
end
if highest > (tonumber(redis.call('MGET', KEYS[1])[1]) or 0) then
  redis.call('PERSIST', KEYS[1]) -- a first write that a full server accepts lets the others through
  redis.call('SET', KEYS[1], string.format('%d', highest))
end
if behind[1] then redis.call('DEL', unpack(behind)) end
return 0
