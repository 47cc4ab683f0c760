-- Writes the history of ended holds. It has four classes, each with its share of the
-- room, so that a flood of one pushes out only its own.
--
-- "history:CLASS"  chunks by serial number. A chunk is its number, and then for each hold
--                  a line: KEY \t ENDED \t OUTCOME \t DETAILS \t HOLD.
-- "history"        serial, the last number; age and room, if they were set; aged, when old
--                  chunks were last dropped; began; and for each class, the bytes in
--                  CLASS and, in CLASS_from, the time from which nothing has been dropped.

local call, format = redis.call, string.format
local batch = use 'batch'
local now, KEY = batch.now, batch.home .. 'history'

local History = {shares = {claims = 3 / 8, leases = 1 / 8, jobs = 2 / 8, breaks = 2 / 8}}
local CHUNK = 16 * 4 -- the pieces of 16 holds
local last_at, last_ended

-- What a chunk costs Redis, with the allocator's rounding and the sorted set's nodes.
local function cost(chunk)
  return math.floor(#chunk * 1.25) + 128
end

function History.load()
  local state = cjson.decode(call('GET', KEY) or '{}')
  state.began = state.began or (use 'record').fields.began
  local room = state.room or HISTORY_ROOM
  return state, state.age or HISTORY_AGE, batch.memory and math.min(room, batch.memory / 10) or room
end

function History.save(state)
  call('SET', KEY, cjson.encode(state))
end

-- Drops the oldest chunks of a class, until it fits the room and none is too old.
function History.trim(state, class, age, room)
  local key, bytes = KEY .. ':' .. class, state[class] or 0
  for _ = 1, 32 do
    local oldest, count = call('ZRANGE', key, 0, 63, 'WITHSCORES'), 0
    for i = 1, #oldest, 2 do
      local at = math.floor(oldest[i + 1] / 1000)
      if bytes <= room and at > now - age then break end
      bytes, count, state[class .. '_from'] = bytes - cost(oldest[i]), count + 1, at + 1
    end
    if count > 0 then call('ZREMRANGEBYRANK', key, 0, count - 1) end
    if count < 64 then
      if count == #oldest / 2 then bytes = 0 end
      break
    end
  end
  state[class] = bytes
end

-- Lua hashes every string that it makes, so a line stays in four pieces until its chunk is made.
function History.add(key, h, outcome, at, details)
  local class = (outcome == 'broken' or outcome == 'taken-over') and 'breaks' or h.role and 'jobs'
    or (h.kind == 'lease' and not h.detached) and 'leases' or 'claims'
  -- Another program's value may be a secret, so only what is known of it is kept.
  local hold = h.value or cjson.encode({kind = h.kind, owner = h.owner, since = h.since})
  batch.ended = batch.ended or {}
  local pieces = batch.ended[class] or {''}
  batch.ended[class] = pieces
  if at ~= last_at then last_at, last_ended = at, format('\t%d\t', at) end
  local n, middle = #pieces, last_ended .. outcome .. '\t' .. (details or '{}') .. '\t'
  pieces[n + 1], pieces[n + 2], pieces[n + 3], pieces[n + 4] = '\n', key, middle, hold
end

function History.flush()
  local state, age, room = History.load()
  if age == 0 then return end
  local serial = math.max(tonumber(state.serial or 0), batch.floor, batch.now_us - 1)
  for class, pieces in pairs(batch.ended) do
    local share = room * History.shares[class]
    if batch.full then -- the history gives way
      History.trim(state, class, age, (state[class] or 0) * 0.9)
      state[class .. '_from'] = now + 1
    else
      for from = 1, #pieces - 1, CHUNK do
        serial = serial + 1
        local number = format('%d', serial)
        pieces[from] = number -- over the end of the chunk before
        local chunk = table.concat(pieces, '', from, math.min(from + CHUNK, #pieces))
        call('ZADD', KEY .. ':' .. class, number, chunk)
        state[class] = (state[class] or 0) + cost(chunk)
      end
      if state[class] > share then History.trim(state, class, age, share * 0.98) end
    end
  end
  if math.abs(now - (state.aged or 0)) > 60000 then (use 'recall').tidy(state, age, room) end
  state.serial = format('%d', serial)
  History.save(state)
end

return History
