-- Finds the slot in which a Cluster's primary keeps its record, index and history: its
-- home. A primary keeps its home for as long as it has that slot.
--
-- KEYS   a key in the primary's highest slot, where the answer is kept for others; and one
--        there that never exists, so that Redis turns the call away while that slot moves.
-- ARGV   what dibs's keys start with; the server's run id; a checksum of its slots; and,
--        for a search, the hash tag of each of its slots, the highest first.
-- Reply  the checksum, the home's tag, and the tags of former homes that came here with
--        their slots and still have history, all in one text; or nil if a search is needed.

local call, sys, server, checksum = redis.call, ARGV[1], ARGV[2], ARGV[3]
local HISTORY = {'history', 'history:claims', 'history:leases', 'history:jobs', 'history:breaks'}
local FORMER_TTL = 7 * 86400000

local function key(tag, name) return sys .. '{' .. tag .. '}' .. name end

local known = call('GET', KEYS[1])
local known_checksum, known_home = (known or ''):match('^(%S+) (%d+)')
if known_checksum == checksum and redis.pcall('EXISTS', key(known_home, 'server'), key(known_home, 'guard')) == 1
  and not ARGV[4] then
  return known
end
if not ARGV[4] then return false end
call('PERSIST', KEYS[1]) -- a first write that a full server accepts

-- This server's own record comes first, and then the latest.
local found, home, best = {}, ARGV[4], -1
for tag in ARGV[4]:gmatch('%d+') do
  if best == -1 then home, best = tag, 0 end
  local count = redis.pcall('EXISTS', key(tag, 'server'), key(tag, 'history'), key(tag, 'guard'))
  if type(count) == 'number' and count > 0 then
    found[#found + 1] = tag
    local text = call('GET', key(tag, 'server'))
    local record = text and cjson.decode(text)
    local rank = record and 1 + (record.began or 0) + (record.server == server and 1e14 or 0) or 0
    if rank > best then home, best = tag, rank end
  end
end

local answer = checksum .. ' ' .. home
for _, tag in ipairs(found) do
  if tag ~= home then
    local was_home = call('DEL', key(tag, 'server')) == 1
    call('UNLINK', key(tag, 'young'), key(tag, 'expiries'), key(tag, 'names'), key(tag, 'survey'), key(tag, 'changes'))
    for _, name in ipairs(was_home and HISTORY or {}) do call('PEXPIRE', key(tag, name), FORMER_TTL) end
    answer = answer .. ' ' .. tag
  end
end
if call('SET', key(home, 'server'), '{}', 'NX') then
  for _, name in ipairs(HISTORY) do call('PERSIST', key(home, name)) end
end
call('SET', KEYS[1], answer)
return answer
