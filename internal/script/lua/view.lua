-- What callers are told of a lock. Nothing here writes.
--
-- A view is {key, held, waiting, holds, waiters}. "holds" has the text of each, followed by its ms left.
-- "waiters" has each ticket, followed by its arrival in ms.

View = {}

function View.of(lock, holds, most_waiters)
  local shown, waiting = {}, lock.waiting
  for i, hold in ipairs(holds) do shown[2 * i - 1], shown[2 * i] = Hold.text(hold), Lock.left(lock, hold) end
  waiting = waiting or math.min(run('ZCOUNT', lock.alive, '(' .. digits(now), '+inf'), run('ZCARD', Side.key(lock, 'queue')))
  if waiting == 0 or most_waiters == 0 then return {lock.key, lock.held, waiting, shown} end

  local front, waiters = run('ZRANGE', Side.key(lock, 'queue'), 0, most_waiters + 99, 'WITHSCORES'), {}
  for i = 1, #front, 2 do
    if #waiters == 2 * most_waiters then break end
    if (tonumber(run('ZSCORE', lock.alive, front[i])) or 0) > now then
      waiters[#waiters + 1] = front[i]
      waiters[#waiters + 1] = Queue.arrival(front[i + 1])
    end
  end
  Call.work = Call.work + #front / 2
  return {lock.key, lock.held, waiting, shown, waiters}
end

-- A refusal shows a few holders only, so its cost does not grow with a pool.
function View.brief(lock)
  return View.of(lock, Lock.holders(lock, Call.work < MOST_WORK and 10 or 1), 0)
end

-- Who displaced the holder, as text. Asked without a fence, it may be about an earlier hold. A forced
-- break of a pool leaves one note for all of its fences, which are those up to the note's own.
function View.note(lock, holder, fence)
  local ended = lock.expired and Hold.parse(lock.expired)
  if ended and ended.kind == 'claim' and Hold.holder(ended) == holder then return nil end -- the sweep will take the note too
  local note = Side.get(Lock.note_key(lock, holder))
  if note and (fence == '' or Hold.has({value = note}, 'fence', fence)) then return note end
  note = not find(holder, '\n', 1, true) and Side.get(Side.key(lock, 'broken'))
  return note and (tonumber(fence) or 0) <= tonumber(cjson.decode(note).fence) and note or nil
end

-- The number 1 says that the hold may only be missing from the data, and invites a reclaim.
function View.lost(lock, holder, fence, is_final)
  local note = holder and View.note(lock, holder, fence)
  return {'lost', {View.brief(lock)}, Call.paused and not note and not is_final and 1 or 0, note}
end
