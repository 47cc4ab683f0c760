-- The log of changes, for watchers. It is written only while the record says that someone watches.
--
-- "feed"  a stream whose entries have the field "changes": up to 16 lines of KEY, or for a grant
--         KEY \t HOLD, since the hold may be over before a watcher looks.

local WATCH_TIME = 5000 -- ms for which the log is kept up after a watcher's last look

Feed = {}
local changes = (record.watched or 0) > now and not Call.full and {}

function Feed.add(lock, granted)
  if changes then changes[#changes + 1] = granted and lock.key .. '\t' .. granted.value or lock.key end
end

function Feed.commit()
  for from = 1, changes and #changes or 0, LINES do
    local text = table.concat(changes, '\n', from, math.min(from + LINES - 1, #changes))
    run('XADD', sys .. 'feed', 'NOMKSTREAM', 'MAXLEN', '~', '2048', '*', 'changes', text)
  end
end

-- Keeps the log up. One that was not kept up starts anew, so that a watcher who does not find
-- its last entry knows that it has missed some. Answers 1, or 0 if the log cannot be kept.
function Verbs.watch()
  if Call.unwritable or Call.full then return 0 end
  local key, left = sys .. 'feed', (record.watched or 0) - now
  if left <= 0 or run('XLEN', key) == 0 then
    run('DEL', key)
    run('XADD', key, format('%d-%d', now, now_us % 1000), 'changes', '')
  end
  if left < WATCH_TIME / 2 or left > WATCH_TIME then record.watched, Record.changed = now + WATCH_TIME, true end
  Side.expire(key, WATCH_TIME + 1000)
  return 1
end
