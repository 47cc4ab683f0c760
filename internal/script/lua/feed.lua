-- The log of changes, for watchers. It is written only while the record says that someone watches.
--
-- "feed"  a stream whose entries have the field "changes": up to 16 lines of KEY, or for a grant
--         KEY \t HOLD, since the hold may be over before a watcher looks.

Feed = {changes = (record.watched or 0) > now and not Call.full and {}}
local changes = Feed.changes

function Feed.add(lock, granted)
  if changes then changes[#changes + 1] = granted and lock.key .. '\t' .. granted.value or lock.key end
end

function Feed.commit()
  for from = 1, #changes, LINES do
    local text = table.concat(changes, '\n', from, math.min(from + LINES - 1, #changes))
    run('XADD', sys .. 'feed', 'NOMKSTREAM', 'MAXLEN', '~', '2048', '*', 'changes', text)
  end
end
