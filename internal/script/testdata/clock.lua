-- Stands before the script in tests, and makes time an input: the key "clock" is the time in ms,
-- and keys expire by it, as the sorted set "expiries" says. What the script publishes goes to the
-- list "notices". Redis does everything else. A relative TTL is refused, since a step of the clock
-- inside the script could make that delete its key.
local real = redis
local virtual_now = tonumber(real.call('GET', 'clock'))
for _, key in ipairs(real.call('ZRANGEBYSCORE', 'expiries', '-inf', virtual_now - 1)) do real.call('DEL', key) end
for _, key in ipairs(real.call('ZRANGE', 'expiries', 0, -1)) do
  if real.call('EXISTS', key) == 0 then real.call('ZREM', 'expiries', key) end
end

local function with_clock(send)
  return function(command, key, ...)
    local args = {...}
    assert(command ~= 'PEXPIRE' and (command ~= 'SET' or args[2] == 'PXAT'), 'a relative TTL')
    if command == 'TIME' then
      return {tostring(math.floor(virtual_now / 1000)), tostring(virtual_now % 1000 * 1000)}
    elseif command == 'PUBLISH' then
      return real.call('RPUSH', 'notices', key .. ' ' .. args[1])
    elseif command == 'PTTL' then
      local expiry = real.call('EXISTS', key) == 1 and real.call('ZSCORE', 'expiries', key)
      return expiry and expiry - virtual_now or real.call('PTTL', key)
    elseif command == 'PEXPIREAT' or command == 'SET' then
      assert(tonumber(args[#args]) > virtual_now, 'the key would be deleted')
      real.call('ZADD', 'expiries', args[#args], key)
      return command == 'SET' and send('SET', key, args[1]) or 1
    elseif command == 'PERSIST' or command == 'MSET' then
      real.call('ZREM', 'expiries', key, ...)
    end
    return send(command, key, ...)
  end
end

local redis = {call = with_clock(real.call), pcall = with_clock(real.pcall), sha1hex = real.sha1hex} -- luacheck: ignore
