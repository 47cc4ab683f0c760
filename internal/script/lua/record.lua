-- The partition's record and its fence counter.
--
-- An epoch is a stretch of time in which one server process has had the partition without losing any
-- of it. It starts with a pause, in which the holds of the epoch before end or come back. The record
-- names the process, so a restart from a snapshot, a promotion and a slot's move each start an epoch,
-- and so does a flush, which takes the record with it. Data that is swapped back in has an earlier epoch
-- than its clients have seen, which starts one too.
--
-- News  epoch      the epoch that the news is about
--       returned   another server has had the partition since that epoch began
--       witnessed  when a witness that named this server was asked; by, which witness that is;
--                  strong, if it had itself just heard from this server
--       volunteer  the caller offers to ask the witness
--       roster     the replicas that count, if they still are those in "was"

local WITNESS_TURN = 300 -- ms for which one client alone is to ask the witness
local LONGEST_GAP, LATEST_OPENING = 1000, 30000
local FENCE_KEY, HIGHEST_FENCE = sys .. 'fence', 2 ^ 53 - 1

local stored = run('MGET', KEYS[1], FENCE_KEY)
local readable
readable, record = pcall(cjson.decode, stored[1] or '{}')
if not readable or type(record) ~= 'table' or type(record.began) ~= 'number' or type(record.opens) ~= 'number' then
  record = {}
end

Record = {text = stored[1], changed = false, last_fence = false, floor = 0}

local news = ARGV[4] ~= '' and cjson.decode(ARGV[4])
local is_other_process = caller.server and (caller.server ~= record.server or caller.term > (tonumber(record.term) or 0))
local has_returned = news and news.returned and news.epoch == record.epoch

-- "found" is the fence counter as the epoch found it: the data knew of every hold up to that fence. An epoch
-- that is still in its pause has only counted the holds that came back, and those may not be all, so it passes its own on.
if not record.epoch or is_other_process or has_returned or (tonumber(record.epoch) or 0) < (caller.epoch or 0) then
  local pause = record.epoch and LONGEST_PAUSE or caller.pause
  if not record.answered then record.found = format('%d', tonumber(stored[2]) or 0) end
  record.before = math.max(record.began or 0, record.witnessed or 0)
  record.epoch = format('%d', math.max(now_us, (caller.epoch or 0) + 1))
  record.began, record.opens, record.answered, record.stalled = now, now + pause, now, nil
  record.server, record.term = caller.server or record.server, format('%d', caller.term or record.term or 0)
  record.witnessed, record.witnesses, record.asking, record.watched = nil, nil, nil, nil
  Record.changed = true
end

-- A step back of the clock must neither freshen a witness nor stretch a pause, and fences must go on
-- rising. So the record keeps the highest fence that any client has seen, while that is ahead of the clock.
if (record.witnessed or 0) > now then
  record.witnessed, record.witnesses, record.asking, Record.changed = nil, nil, nil, true
end
if record.began > now then
  record.began, record.opens, Record.changed = now, math.min(record.opens, now + LONGEST_PAUSE), true
end
local floor, seen = tonumber(record.floor) or 0, tonumber(ARGV[2])
if seen > now_us and seen > floor then
  record.floor, floor, Record.changed = ARGV[2], seen, true
end

Record.floor = floor

-- Holders cannot come back while the server is frozen, so the pause counts only time in which it answers.
-- Any live client calls more often than LONGEST_GAP during a pause. "answered" goes when the pause is over.
if record.answered then
  local stall = now - record.answered - LONGEST_GAP
  if stall > 0 then
    record.opens, record.stalled = math.min(record.opens + stall, record.began + LATEST_OPENING), (record.stalled or 0) + stall
  end
  if now >= record.opens then
    record.answered, Record.changed = nil, true
  elseif math.abs(now - record.answered) >= LONGEST_GAP / 4 then
    record.answered, Record.changed = now, true
  end
end

if news then Record.changed = true end -- a real write, which a WAIT behind the call needs
if news and news.epoch == record.epoch then
  -- A client takes only the word of its own kind of witness, since an address may still lead to a
  -- server that the sentinels have deposed. Addresses come and go, so old ones are dropped.
  local at, witnesses = news.witnessed, record.witnesses or {}
  if at and at <= now then
    for other, last in pairs(witnesses) do
      if find(other, '[:/]') and last < at - 60000 then witnesses[other] = nil end
    end
    for _, by in ipairs({news.by, news.strong and news.by .. '+' or nil}) do witnesses[by] = math.max(witnesses[by] or 0, at) end
    record.witnesses, record.witnessed = witnesses, math.max(record.witnessed or 0, at)
  end
  if news.volunteer and math.abs(now - (record.asking or 0)) > WITNESS_TURN then record.asking, Call.chosen = now, true end
  if news.roster and news.was == record.roster then record.roster = news.roster end
end

-- The one place that decides whether grants are held back.
Call.paused = not caller.skipPause and now < record.opens

-- Has the pause go on a little after a hold has come back, since more may follow.
function Record.prolong_pause()
  local latest = record.began + math.min(LONGEST_PAUSE + (record.stalled or 0), LATEST_OPENING)
  record.opens, Record.changed = math.min(math.max(record.opens, now + 1500), latest), true
end

-- Gives the fence of a new hold, or counts that of one which comes back. The clock keeps fences
-- rising when the counter is lost, and the counter and the floor do when the clock steps back.
function Record.fence(reclaimed)
  local last = Record.last_fence or tonumber(stored[2]) or 0
  if last >= HIGHEST_FENCE or floor >= HIGHEST_FENCE then
    error(format('DAMAGED the fence counter %s is above any fence: delete that key', FENCE_KEY), 0)
  end
  local fence = reclaimed or math.max(now_us, last + 1, floor + 1)
  Record.last_fence = fence > last and fence or last
  return fence
end

-- Adds what has changed to the values that are to be written.
function Record.commit(values)
  if Record.last_fence then values[FENCE_KEY] = format('%d', Record.last_fence) end
  if Record.changed then
    Record.text, Record.changed = cjson.encode(record), false
    values[KEYS[1]] = Record.text
  end
end
