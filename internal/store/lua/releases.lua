-- A run of releases (direct.lua). own.lua has the columns, and held.lua the replies.

local verb, kind, term, first, n, replies = ...
local ARGV, batch, Ending, before = ARGV, use 'batch', use 'ending', first - 1
local values, holds, awaited = run('own', kind, first, n)

local keys, count, receipts = {nil}, 0, term == 'receipt' and {}
for i = 1, n do
  if values[i] and receipts then
    receipts[i] = (use 'receipt').key(ARGV[before + n + i], ARGV[before + 3 * n + i]:match('^:"([^"]+)'))
    values[i] = not (use 'receipt').exists(receipts[i]) and values[i]
  end
  if values[i] then count, keys[count + 1] = count + 1, ARGV[before + i] end
end
local step = batch.cluster and 1 or n -- one command cannot name two slots
for i = 1, count, step do redis.call('DEL', unpack(keys, i, math.min(i + step - 1, count))) end

local at = #replies
for i = 1, n do
  local key, alive, value, h = ARGV[before + i], ARGV[before + n + i], values[i], holds[i]
  if value then
    h.value = value
    Ending.changed(key, alive, value)
    if term == 'long' or Ending.is_memorable(h) then (use 'history').add(key, h, 'released', batch.now) end
    if receipts then (use 'receipt').leave(receipts[i]) end
    replies[at + i] = kind == 'claim' and {tonumber(value:match('^%d+', value:find(',"fence":"', 1, true) + 10)), h.since} or 0
    if awaited and awaited[i] then (use 'queue').after_release(key, alive) end
  else
    replies[at + i] = (use 'verbs').of_run(verb, before + i, n)
  end
end
