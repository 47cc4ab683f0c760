-- The history of ended holds. Each is a line, KEY \t ENDED \t OUTCOME \t DETAILS \t HOLD, in the stream of its class.
--
-- An owner who adds a sixteenth of the room within an hour is listed in the state's "flooding" for the rest of it.
-- That owner's claims and breaks then go to the class "floods", and so cannot push out anybody else's.
-- "ended:owners" has about how many bytes each owner has added since the time in the state's "counting".
--
-- Each job's last success, failure and skipped run are also kept apart, so that a monthly job can still be checked.
-- "jobs"        a hash. KIND \n KEY has the line for each of those kinds. "folded" has the entry
--               in the history that the job's next skipped run may replace.
-- "jobs:order"  the keys, with the first to be forgotten first: those seen once and without a period, since
--               a program may name each job anew, and then the others, each by their last run.

History = {opened = false}

-- Gives the history, for adding to it.
function History.open()
  if History.opened then return History.opened end
  local MOST_FLOODING, MOST_OWNERS, MOST_JOBS = 16, 5000, 10000
  local streams = Streams.open()
  local history, state = {}, streams.state
  local lines_of, owners, owners_bytes = {}, {}, 0 -- what this call adds

  local function make_line(key, text, outcome, at, details)
    return key .. '\t' .. digits(at) .. '\t' .. outcome .. '\t' .. (details or '{}') .. '\t' .. text
  end

  local function keep_run(key, fields, kind, line, folded)
    local jobs, order = sys .. 'jobs', sys .. 'jobs:order'
    local recurs = fields.period or run('ZSCORE', order, key)
    run('HSET', jobs, kind .. '\n' .. key, line, 'folded\n' .. key, folded or '{}')
    if run('ZADD', order, digits(recurs and 2 * now or now), key) == 1 and run('ZCARD', order) > MOST_JOBS then
      local oldest = run('ZRANGE', order, 0, 0)[1]
      run('ZREM', order, oldest)
      run('HDEL', jobs, 'success\n' .. oldest, 'failure\n' .. oldest, 'skipped\n' .. oldest, 'folded\n' .. oldest)
    end
  end

  function history.add(key, hold, outcome, at, details)
    local fields, class = Hold.parse(hold), 'claims'
    if outcome == 'broken' or outcome == 'taken-over' then
      class = 'breaks'
    elseif fields.role then
      class = 'jobs'
    elseif fields.kind == 'lease' and not fields.detached then
      class = 'leases'
    end
    local line = make_line(key, fields.fence and hold.value or Hold.text(hold), outcome, at, details)
    if fields.role == 'job' and not Hold.is_finished(fields) then
      keep_run(key, fields, details == '{"exit":0}' and 'success' or 'failure', line)
    end
    if fields.owner and not fields.role and class ~= 'leases' then
      if state.flooding and state.flooding[fields.owner] then
        class = 'floods'
      else
        owners[#owners + 1], owners_bytes = fields.owner, owners_bytes + #line
      end
    end
    local lines = lines_of[class] or {}
    lines_of[class], lines[#lines + 1] = lines, line
  end

  -- Records a run that did not take place. Repeats for one cause, with no run between, replace each other.
  -- "why" has req, the request's id; cause; reason; and by and display, whoever was in the way.
  function history.skip(key, ticket, why)
    local last = cjson.decode(run('HGET', sys .. 'jobs', 'folded\n' .. key) or '{}')
    if last.req == why.req then return end
    local folded = {req = why.req, cause = why.cause, repeats = last.cause == why.cause and last.repeats + 1 or 1}
    local details = {cause = why.cause, reason = why.reason, by = why.by, display = why.display, repeats = folded.repeats}
    local line = make_line(key, ticket:sub(1, -2) .. ',"since":' .. digits(now) .. '}', 'skipped', now, cjson.encode(details))
    if folded.repeats > 1 and last.id then streams.delete('jobs', last.id, last.bytes) end
    if streams.retention() > 0 and not Call.full then folded.id, folded.bytes = streams.append('jobs', {line}) end
    keep_run(key, cjson.decode(ticket), 'skipped', line, cjson.encode(folded))
  end

  function history.commit()
    local age, room = streams.retention()
    if age == 0 then return end
    for class, lines in pairs(lines_of) do streams.append(class, lines) end
    local owners_key = sys .. 'ended:owners'
    if math.abs(now - (state.counting or 0)) > HOUR or (state.counted or 0) > MOST_OWNERS then
      run('UNLINK', owners_key)
      state.counting, state.counted, state.flooding, state.floods_listed = now, 0, nil, 0
    end
    -- All of the call's bytes are charged to one of its owners, picked by the clock. On average each is
    -- charged its own, and a batch takes one command.
    if owners_bytes > 0 then
      local owner = owners[now_us % #owners + 1]
      local bytes = run('HINCRBY', owners_key, owner, digits(owners_bytes))
      if bytes == owners_bytes then state.counted = state.counted + 1 end
      if bytes > room / caller.partitions / 16 and state.floods_listed < MOST_FLOODING then
        state.flooding = state.flooding or {}
        state.flooding[owner], state.floods_listed = true, state.floods_listed + 1
      end
    end
    streams.commit()
  end

  History.opened = history
  return history
end
