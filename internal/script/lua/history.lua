-- Writes the history of ended holds. Each class is a stream with a share of the room. A class may use
-- what others leave, and gives that back first, so a flood of one class pushes out only its own.
--
-- "ended:CLASS"   entries with the field "holds": up to 16 lines of KEY \t ENDED \t OUTCOME \t DETAILS \t HOLD.
--                 Their ids are the serial numbers MS * 1000 + SEQUENCE, which rise across all classes.
-- "ended"         the state: serial, the last number; age and room, if they were set; began; aged, when
--                 old entries were last dropped; for each class, its bytes in CLASS, and in CLASS_from the
--                 time from which nothing has been dropped; and flooding and counting, described below.
-- "ended:owners"  about how many bytes each owner has added since the time in "counting".
--
-- An owner who adds a sixteenth of the room within an hour is listed in "flooding" for the rest of it. That
-- owner's claims and breaks then go to the class "floods", and so cannot push out anybody else's.

local STATE_KEY, OWNERS_KEY = sys .. 'ended', sys .. 'ended:owners'
local SHARES = {claims = 3 / 8, leases = 1 / 8, jobs = 2 / 8, breaks = 1 / 8, floods = 1 / 8}
local TRIM_STEP, MOST_FLOODING, MOST_OWNERS = 64, 16, 5000

History = {}
local batch -- the lines of this call by class, and their owners

-- What an entry costs Redis, with the allocator's rounding.
local function cost(text)
  return math.floor(#text * 1.15) + 32
end

local function load_state()
  local ok, state = pcall(cjson.decode, Side.get(STATE_KEY) or '{}')
  state = ok and type(state) == 'table' and state or {}
  state.began = state.began or record.began
  return state
end

local function retention(state)
  return state.age or HISTORY_AGE, math.min(state.room or HISTORY_ROOM, (caller.memory or math.huge) / 10)
end

-- Drops the oldest entries of a class up to an id, until it has freed that many bytes, but one step at most.
-- Gives whether the step was too short.
local function trim(state, class, last_id, bytes)
  local key, freed, id = STATE_KEY .. ':' .. class, 0, nil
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

-- Makes the history fit its room, a little under it so that this is seldom. Gives whether it is not done.
local function fit(state, room, steps)
  for _ = 1, steps do
    local total, worst, worst_excess = 0, nil, -math.huge
    for class, share in pairs(SHARES) do
      local bytes = state[class] or 0
      total = total + bytes
      if bytes - share * room > worst_excess then worst, worst_excess = class, bytes - share * room end
    end
    if total <= room then return false end
    trim(state, worst, '+', math.min(total - room, worst_excess) + room / 100)
  end
  return true
end

local function drop_old(state, age)
  local more = false
  for class in pairs(SHARES) do
    if age == 0 and run('UNLINK', STATE_KEY .. ':' .. class, OWNERS_KEY) > 0 then state[class] = 0 end
    more = trim(state, class, format('%d', math.max(now - age, 1)), math.huge) or more
  end
  state.aged = not more and now or nil
  return more
end

local function make_line(key, text, outcome, at, details)
  batch = batch or {state = load_state(), lines = {}, owners = {}, bytes = 0}
  return key .. '\t' .. digits(at) .. '\t' .. outcome .. '\t' .. (details or '{}') .. '\t' .. text
end

function History.add(key, hold, outcome, at, details)
  local fields, class = Hold.parse(hold), 'claims'
  if outcome == 'broken' or outcome == 'taken-over' then
    class = 'breaks'
  elseif fields.role then
    class = 'jobs'
  elseif fields.kind == 'lease' and not fields.detached then
    class = 'leases'
  end
  local line = make_line(key, Hold.text(hold), outcome, at, details)
  if fields.role == 'job' and not Hold.is_finished(fields) then
    Runs.set(key, fields, details == '{"exit":0}' and 'success' or 'failure', line)
  end
  if fields.owner and not fields.role and class ~= 'leases' then
    local flooding = batch.state.flooding
    if flooding and flooding[fields.owner] then
      class = 'floods'
    else
      batch.owners[#batch.owners + 1], batch.bytes = fields.owner, batch.bytes + #line
    end
  end
  local lines = batch.lines[class] or {}
  batch.lines[class], lines[#lines + 1] = lines, line
end

-- Charges all of the call's bytes to one of its owners, picked by the clock. On average each is
-- charged its own, and a batch takes one command.
local function count_owners(state, room)
  if math.abs(now - (state.counting or 0)) > HOUR or (state.counted or 0) > MOST_OWNERS then
    run('UNLINK', OWNERS_KEY)
    state.counting, state.counted, state.flooding, state.floods_listed = now, 0, nil, 0
  end
  if batch.bytes == 0 then return end
  local owner = batch.owners[now_us % #batch.owners + 1]
  local bytes = run('HINCRBY', OWNERS_KEY, owner, batch.bytes)
  if bytes == batch.bytes then state.counted = state.counted + 1 end
  if bytes > room / 16 and state.floods_listed < MOST_FLOODING then
    state.flooding = state.flooding or {}
    state.flooding[owner], state.floods_listed = true, state.floods_listed + 1
  end
end

-- Gives the id of the last entry.
local function append(state, class, lines)
  local serial, id = math.max(tonumber(state.serial) or 0, Record.floor, now_us - 1), nil
  for from = 1, #lines, LINES do
    serial = serial + 1
    local text = table.concat(lines, '\n', from, math.min(from + LINES - 1, #lines))
    id = run('XADD', STATE_KEY .. ':' .. class, format('%d-%d', math.floor(serial / 1000), serial % 1000), 'holds', text)
    state[class], state.serial = (state[class] or 0) + cost(text), format('%d', serial)
  end
  return id
end

-- Records a run that did not take place. Repeats for one cause, with no run between, replace each other.
--
-- subject  the job's ticket
-- options  req, the request's id; cause; reason; by and display, whoever was in the way
function Verbs.skip(lock, _, ticket, _, options)
  local last = Runs.folded(lock.key)
  if last.req == options.req then return 0 end
  local repeats = last.cause == options.cause and last.repeats + 1 or 1
  local details = {cause = options.cause, reason = options.reason, by = options.by, display = options.display, repeats = repeats}
  local line = make_line(lock.key, ticket:sub(1, -2) .. ',"since":' .. digits(now) .. '}', 'skipped', now, cjson.encode(details))
  local state, folded = batch.state, {req = options.req, cause = options.cause, repeats = repeats, bytes = cost(line)}
  if repeats > 1 and last.id and run('XDEL', STATE_KEY .. ':jobs', last.id) == 1 then state.jobs = (state.jobs or 0) - last.bytes end
  if retention(state) > 0 and not Call.full then folded.id = append(state, 'jobs', {line}) end
  Runs.set(lock.key, cjson.decode(ticket), 'skipped', line, cjson.encode(folded))
  return 0
end

function History.commit()
  if not batch then return end
  local state = batch.state
  local age, room = retention(state)
  if age == 0 then return end
  room = room / caller.partitions
  for class, lines in pairs(batch.lines) do
    if Call.full then -- the history gives way
      trim(state, class, '+', (state[class] or 0) / 10)
      state[class .. '_from'] = now + 1
    else
      append(state, class, lines)
    end
  end
  count_owners(state, room)
  fit(state, room, 4)
  if math.abs(now - (state.aged or 0)) > 60000 then drop_old(state, age) end
  Pending.values[STATE_KEY] = cjson.encode(state)
end

-- Drops what no longer fits, after storing options.age and options.room if they are given.
-- Gives the state as text, with the age and room that apply.
function History.retain(options)
  local state = batch and batch.state or load_state()
  if options.age then
    if retention(state) == 0 then state.began = now end
    state.age, state.room = options.age, options.room
  end
  local age, room = retention(state)
  if not Call.unwritable then
    local too_old = drop_old(state, age)
    Call.backlog = fit(state, room / caller.partitions, 4) or too_old or Call.backlog
    if state.serial or options.age then Pending.values[STATE_KEY] = cjson.encode(state) end
  end
  return format('{"age":%d,"room":%d,"state":%s}', age, room, cjson.encode(state))
end
