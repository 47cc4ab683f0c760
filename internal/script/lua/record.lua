-- The partition's record and its fence counter.
--
-- An epoch is a stretch of time in which one server process has had the partition without losing any
-- of it. It starts with a pause, in which the holds of the epoch before end or come back. The record
-- names the process, so a restart from a snapshot, a promotion and a slot's move each start an epoch,
-- and so does a flush, which takes the record with it.
--
-- News  epoch      the epoch that the news is about
--       returned   another server has had the partition since that epoch began
--       witnessed  when a witness that named this server was asked; by, which witness that is
--       volunteer  the caller offers to ask the witness
--       roster     the replicas that count, if they still are those in "was"

local WITNESS_TURN = 300 -- ms for which one client alone is to ask the witness
local FENCE_KEY, HIGHEST_FENCE = sys .. 'fence', 2 ^ 53 - 1

local stored = run('MGET', KEYS[1], FENCE_KEY)
local readable, record = pcall(cjson.decode, stored[1] or '{}')
if not readable or type(record) ~= 'table' or type(record.began) ~= 'number' or type(record.opens) ~= 'number' then
  record = {}
end

local Record = {text = stored[1], changed = false, last_fence = false}

local function begin_epoch()
  local pause = record.epoch and LONGEST_PAUSE or caller.pause
  record.before = math.max(record.began or 0, record.witnessed or 0)
  record.epoch, record.began, record.opens = format('%d', now_us), now, now + pause
  record.server, record.term = caller.server or record.server, format('%d', caller.term or record.term or 0)
  record.witnessed, record.witnesses, record.asking, record.watched = nil, nil, nil, nil
  Record.changed = true
end

-- A client takes only the word of its own kind of witness, since an address may still lead to a
-- server that the sentinels have deposed. Addresses come and go, so old ones are dropped.
local function note_witness(by, at)
  local witnesses = record.witnesses or {}
  for other, last in pairs(witnesses) do
    if find(other, '[:/]') and last < at - 60000 then witnesses[other] = nil end
  end
  witnesses[by] = math.max(witnesses[by] or 0, at)
  record.witnesses, record.witnessed = witnesses, math.max(record.witnessed or 0, at)
end

local function take_news(news)
  Record.changed = true -- a real write, which a WAIT behind the call needs
  if news.epoch ~= record.epoch then return end
  if news.returned then return begin_epoch() end
  if news.witnessed and news.witnessed <= now then note_witness(news.by, news.witnessed) end
  if news.volunteer and math.abs(now - (record.asking or 0)) > WITNESS_TURN then
    record.asking, Call.chosen = now, true
  end
  if news.roster and news.was == record.roster then record.roster = news.roster end
end

if not record.epoch or caller.server and (caller.server ~= record.server or caller.term > (tonumber(record.term) or 0)) then
  begin_epoch()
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

if ARGV[4] ~= '' then take_news(cjson.decode(ARGV[4])) end

-- The one place that decides whether grants are held back.
Call.paused = not caller.skipPause and now < record.opens

-- Gives the fence of a new hold, or counts that of one which comes back. The clock keeps fences
-- rising when the counter is lost, and the counter and the floor do when the clock steps back.
function Record.fence(reclaimed)
  local last = Record.last_fence or math.max(tonumber(stored[2]) or 0, floor)
  if last >= HIGHEST_FENCE then
    error(format('DAMAGED the fence counter %s is above any fence: delete that key', FENCE_KEY), 0)
  end
  local fence = reclaimed or (last < now_us and now_us or last + 1)
  Record.last_fence = fence > last and fence or last
  return fence
end

-- Only writes, so that its caller sees whether a grant would count.
function Verbs.rehearse()
  Record.changed = true
  return 0
end
