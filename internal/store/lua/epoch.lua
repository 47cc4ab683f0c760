-- Changes to the server's record. An epoch is a stretch of time in which one server
-- process has had the locks without losing any. It starts with a pause, in which the
-- leases of the epoch before end or come back.

local batch = use 'batch'

local WITNESS_TURN = 300 -- ms for which one client alone is to ask the witness

-- A client takes only the word of its own kind of witness: an address may still lead to a
-- server that the sentinels have deposed. Addresses come and go, so old ones are dropped.
local function note_witness(record, by, at)
  local witnesses = record.witnesses or {}
  for other, last in pairs(witnesses) do
    if other:find('[:/]') and last < at - 60000 then witnesses[other] = nil end
  end
  witnesses[by] = math.max(witnesses[by] or 0, at)
  record.witnesses, record.witnessed = witnesses, math.max(record.witnessed or 0, at)
end

local Epoch = {}

-- A server's term rises each time it is promoted.
function Epoch.begin(record, caller)
  local had_predecessor = record.epoch ~= nil
  record.before = math.max(record.began or 0, record.witnessed or 0)
  record.epoch, record.began = string.format('%d', batch.now_us), batch.now
  record.opens = batch.now + (had_predecessor and LONGEST_PAUSE or caller.pause)
  record.server, record.term = caller.server or record.server, string.format('%d', caller.term or record.term or 0)
  record.witnessed, record.witnesses, record.asking, record.watched = nil, nil, nil, nil
  batch.record_changed = true
end

-- News  epoch      the epoch that the news is about
--       returned   another server has had the locks since that epoch began
--       witnessed  when a witness that named this server was asked, and by, who that is
--       volunteer  the caller offers to ask the witness
--       roster     the replicas that count, if they still are those in "was"
-- Any news is a real write, which a WAIT behind the call needs.
function Epoch.update(record, caller)
  local news, now = caller.news or {}, batch.now
  batch.record_changed = true
  -- The clock has stepped back. That must neither freshen a witness nor stretch a pause.
  if (record.witnessed or 0) > now then record.witnessed, record.witnesses, record.asking = nil, nil, nil end
  if record.began > now then
    record.began, record.opens = now, math.min(record.opens, now + LONGEST_PAUSE)
  end
  if news.epoch ~= record.epoch then return end

  if news.returned then return Epoch.begin(record, caller) end
  if news.witnessed and news.witnessed <= now then note_witness(record, news.by, news.witnessed) end
  if news.volunteer and math.abs(now - (record.asking or 0)) > WITNESS_TURN then record.asking, batch.chosen = now, true end
  if news.roster and news.was == record.roster then record.roster = news.roster end
end

-- A verb that only writes, so that its caller sees whether a grant would count.
function Epoch.rehearse()
  (use 'record').change()
  return 0
end

return Epoch
