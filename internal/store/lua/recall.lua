-- Reads the history, and sets how much of it is kept. history.lua has the format.

local call = redis.call
local batch, History = use 'batch', use 'history'

local MOST_CHUNKS = 128 -- of each class, in one step

local Recall = {}

function Recall.tidy(state, age, room)
  for class, share in pairs(History.shares) do History.trim(state, class, age, room * share) end
  state.aged = batch.now
end

-- Request  age and room, to change them. Reply  the state, with those that apply.
function Recall.retain(_, ask)
  local state, age, room = History.load()
  if ask.age then
    if age == 0 then state.began = batch.now end
    state.age, state.room = ask.age, ask.room
    History.save(state)
    state, age, room = History.load()
  end
  if state.serial and not batch.unwritable then
    Recall.tidy(state, age, room)
    History.save(state)
  end
  state.age, state.room = age, room
  return {status = 'seen', retention = state}
end

-- One step through the history. The reply's "to" is the number up to which it has seen
-- all chunks, and "complete" says that there are no more.
-- Request  home; classes; from and to, as bounds of ZRANGE; backwards; needle, which a
--          chunk must contain.
function Recall.history(_, ask)
  local pages, through, sign = {}, nil, ask.backwards and -1 or 1
  for i, class in ipairs(ask.classes) do
    local key = ask.home .. 'history:' .. class
    pages[i] = ask.backwards and call('ZRANGE', key, ask.from, ask.to, 'BYSCORE', 'REV', 'LIMIT', 0, MOST_CHUNKS)
      or call('ZRANGEBYSCORE', key, ask.from, ask.to, 'LIMIT', 0, MOST_CHUNKS)
    local last = pages[i][MOST_CHUNKS] and tonumber(pages[i][MOST_CHUNKS]:match('^%d+'))
    if last and (not through or sign * last < sign * through) then through = last end
  end
  local found, newest = {}, 0
  for _, page in ipairs(pages) do
    for _, chunk in ipairs(page) do
      local number = tonumber(chunk:match('^%d+'))
      if through and sign * number > sign * through then break end
      newest = math.max(newest, number)
      if chunk:find(ask.needle, 1, true) then found[#found + 1] = chunk end
    end
  end
  return {
    status = 'seen', lines = found[1] and found, complete = not through, to = string.format('%d', through or newest),
  }
end

return Recall
