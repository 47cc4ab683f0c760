-- What keeps a free lock from being granted: its owner's quota, or a server that is full.

Quota = {}

local function count_entries(owner)
  return run('ZLEXCOUNT', NAMES_KEY, '[o' .. owner .. '\n', '(o' .. owner .. '\11')
end

-- Gives how many holds the owner has in this partition.
function Quota.count(owner)
  for _ = 1, 4 do
    if not Sweep.step() then break end
  end
  Commit.locks()
  return count_entries(owner)
end

-- Whether the owner would have more than quota holds with count more. Any hold that has no entries may be
-- the owner's, and only if that could matter is the index brought up to date.
function Quota.is_exceeded(owner, quota, count)
  local most = count_entries(owner) + run('SCARD', NEW_KEY) + Lock.unentered
  return most + count > quota and Quota.count(owner) + count > quota
end

-- Gives the answer if that many new holds cannot be made just now. The pause leaves the quota until later, since
-- a claim that the owner asks for again may only be missing.
function Quota.refusal(ticket, options, count)
  if Call.full then return {'full'} end
  if options.quota and not Call.paused and Quota.is_exceeded(cjson.decode(ticket).owner, options.quota, count) then return {'quota'} end
end
