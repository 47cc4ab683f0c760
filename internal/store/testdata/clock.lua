-- Stands before the script in tests, and makes time an input: the key "clock"
-- is the time in ms, and keys expire by it. What the script publishes goes to the
-- list "notices". Redis does everything else.
local real = redis
local virtual_now = tonumber(real.call('GET', 'clock'))
for _, key in ipairs(real.call('ZRANGEBYSCORE', 'expiries', '-inf', virtual_now - 1)) do real.call('DEL', key) end
for _, key in ipairs(real.call('ZRANGE', 'expiries', 0, -1)) do
  if real.call('EXISTS', key) == 0 then real.call('ZREM', 'expiries', key) end
end

-- A look at a key that has just got a relative TTL would delete it, had the clock stepped back.
local relative, looked = {}, nil

local function with_clock(send)
  return function(command, key, ...)
    local args = {...}
    for _, word in ipairs({key, ...}) do looked = looked or relative[word] and command .. ' ' .. word end
    if looked then error('after its TTL was set: ' .. looked) end
    if command == 'PEXPIRE' or command == 'SET' and args[#args - 1] == 'PX' then relative[key] = true end
    if command == 'TIME' then
      return {tostring(math.floor(virtual_now / 1000)), tostring(virtual_now % 1000 * 1000)}
    elseif command == 'PUBLISH' then
      return real.call('RPUSH', 'notices', key .. ' ' .. args[1])
    elseif command == 'PTTL' then
      local expiry = real.call('EXISTS', key) == 1 and real.call('ZSCORE', 'expiries', key)
      return expiry and expiry - virtual_now or real.call('PTTL', key)
    elseif command == 'PEXPIRE' then
      assert(tonumber(args[1]) > 0, 'PEXPIRE would delete')
      return real.call('ZADD', 'expiries', virtual_now + args[1], key)
    elseif command == 'PERSIST' then
      return real.call('ZREM', 'expiries', key)
    elseif command == 'SET' and args[#args - 1] == 'PXAT' then
      assert(tonumber(args[#args]) > virtual_now, 'SET would delete')
      local set = send('SET', key, unpack(args, 1, #args - 2))
      if set then real.call('ZADD', 'expiries', args[#args], key) end
      return set
    elseif command == 'SET' then
      real.call('ZREM', 'expiries', key)
    end
    return send(command, key, ...)
  end
end

local redis = {call = with_clock(real.call), pcall = with_clock(real.pcall), sha1hex = real.sha1hex} -- luacheck: ignore
