-- The history's streams, one for each class of ended hold. Each has a share of the room. A class may use
-- what others leave, and gives that back first, so a flood of one class pushes out only its own.
--
-- "ended:CLASS"  entries with the field "holds", which has up to 16 lines (history.lua). Their ids are the
--                serial numbers MS * 1000 + SEQUENCE, which rise across all classes.
-- "ended"        the state: serial, the last number; age and room, if they were set; began; aged, when
--                old entries were last dropped; for each class, its bytes in CLASS, and in CLASS_from the
--                time from which nothing has been dropped; and what history.lua keeps about floods.

Streams = {opened = false}

function Streams.open()
  if Streams.opened then return Streams.opened end
  local KEY, TRIM_STEP = sys .. 'ended', 64
  local SHARES = {claims = 3 / 8, leases = 1 / 8, jobs = 2 / 8, breaks = 1 / 8, floods = 1 / 8}
  local readable, state = pcall(cjson.decode, Side.get(KEY) or '{}')
  state = readable and type(state) == 'table' and state or {}
  state.began = state.began or record.began
  local streams = {state = state}

  -- What an entry costs Redis, with the allocator's rounding.
  local function cost(text)
    return math.floor(#text * 1.15) + 32
  end

  -- Gives for how many ms entries are kept, and the bytes that they may take on the whole server.
  function streams.retention()
    return state.age or HISTORY_AGE, math.min(state.room or HISTORY_ROOM, (caller.memory or math.huge) / 10)
  end

  -- Drops the oldest entries of a class up to an id, until it has freed that many bytes, but one step at most.
  -- Gives whether the step was too short.
  local function trim(class, last_id, bytes)
    local key, freed, id = KEY .. ':' .. class, 0, nil
    local oldest = run('XRANGE', key, '-', last_id, 'COUNT', TRIM_STEP)
    for _, entry in ipairs(oldest) do
      if freed >= bytes then break end
      freed, id = freed + cost(entry[2][2]), entry[1]
    end
    local emptied = last_id == '+' and #oldest < TRIM_STEP and freed < bytes
    state[class] = emptied and 0 or math.max((state[class] or 0) - freed, 0)
    if not id then return false end
    local ms, sequence = id:match('(%d+)-(%d+)')
    run('XTRIM', key, 'MINID', ms .. '-' .. sequence + 1)
    state[class .. '_from'] = ms + 1
    return #oldest == TRIM_STEP and freed < bytes
  end

  -- Gives the id of the last entry, and its cost. On a full server the history gives way instead.
  function streams.append(class, lines)
    if Call.full then
      trim(class, '+', (state[class] or 0) / 10)
      state[class .. '_from'] = now + 1
      return
    end
    local serial, id, bytes = math.max(tonumber(state.serial) or 0, Record.floor, now_us - 1), nil, nil
    for from = 1, #lines, LINES do
      serial = serial + 1
      local text = table.concat(lines, '\n', from, math.min(from + LINES - 1, #lines))
      id, bytes = run('XADD', KEY .. ':' .. class, format('%d-%d', math.floor(serial / 1000), serial % 1000), 'holds', text), cost(text)
      state[class], state.serial = (state[class] or 0) + bytes, format('%d', serial)
    end
    return id, bytes
  end

  function streams.delete(class, id, bytes)
    if run('XDEL', KEY .. ':' .. class, id) == 1 then state[class] = (state[class] or 0) - bytes end
  end

  -- Drops what is too old if that is asked for or due, and makes the rest fit, a little under its room so that
  -- this is seldom. Stores the state, and gives whether there is more to drop.
  function streams.commit(drops_old)
    local age, room = streams.retention()
    local has_old, is_over = false, false
    room = room / caller.partitions
    if drops_old or math.abs(now - (state.aged or 0)) > 60000 then
      for class in pairs(SHARES) do
        if age == 0 and run('UNLINK', KEY .. ':' .. class, KEY .. ':owners') > 0 then state[class] = 0 end
        has_old = trim(class, format('%d', math.max(now - age, 1)), math.huge) or has_old
      end
      state.aged = not has_old and now or nil
    end
    for _ = 1, 4 do
      local total, worst, worst_excess = 0, nil, -math.huge
      for class, share in pairs(SHARES) do
        local bytes = state[class] or 0
        total = total + bytes
        if bytes - share * room > worst_excess then worst, worst_excess = class, bytes - share * room end
      end
      is_over = total > room
      if not is_over then break end
      trim(worst, '+', math.min(total - room, worst_excess) + room / 100)
    end
    if not drops_old or state.serial or state.age then Pending.values[KEY] = cjson.encode(state) end
    return has_old or is_over
  end

  -- Drops what no longer fits, after taking a new age and room if they are given. Gives the state as
  -- text, with the age and room that apply.
  function streams.retain(new_age, new_room)
    if new_age then
      if streams.retention() == 0 then state.began = now end
      state.age, state.room = new_age, new_room
    end
    if not Call.unwritable then Call.backlog = streams.commit(true) or Call.backlog end
    local age, room = streams.retention()
    return format('{"age":%d,"room":%d,"state":%s}', age, room, cjson.encode(state))
  end

  Streams.opened = streams
  return streams
end
