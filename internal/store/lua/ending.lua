-- What every way of ending a hold shares.

local batch = use 'batch'

-- Tells watchers that the lock has changed, and with a value takes that hold's entry out of
-- the index. Another program's hold has no value, and no entry.
local function changed(key, alive, value)
  local removed, changes = batch.removed, batch.changes
  if value then
    removed = removed or {nil}
    batch.removed, removed[#removed + 1] = removed, alive .. '\n' .. value
  end
  if changes then changes[#changes + 1] = key end
end

-- Whether the history keeps a hold that was released.
local function is_memorable(h)
  return h.kind == 'claim' or h.role ~= nil or batch.now - h.since >= 1000 or (h.waited or 0) >= 1000
end

return {changed = changed, is_memorable = is_memorable}
